package io.sluice.spark.storage

import java.lang.reflect.{InvocationTargetException, Method}

import org.apache.commons.lang3.reflect.FieldUtils

/**
 * An object of a connector or of its SDK. Those are optional, shaded, and differ by release, so
 * Sluice links with none. A member that is not there is a `ReflectiveOperationException`.
 */
private[storage] final class Reflected(private val value: AnyRef) {
  def as[T]: T = value.asInstanceOf[T]

  def isNull: Boolean = value == null

  def text: Option[String] = Option(value).map(_.toString).filter(_.nonEmpty)

  def className: String = value.getClass.getName

  def isA(name: String): Boolean = Reflected.lineage(value.getClass).exists(_.getName == name)

  def has(method: String): Boolean = value.getClass.getMethods.exists(_.getName == method)

  def field(name: String): Reflected = FieldUtils.getField(value.getClass, name, true) match {
    case null => throw new NoSuchFieldException(s"$className.$name")
    case field => new Reflected(field.get(value))
  }

  def call(method: String, arguments: AnyRef*): Reflected =
    Reflected.invoke(value.getClass, value, method, arguments)

  /** Another class of the same library. */
  def sibling(name: String): Class[_] = Class.forName(name, true, value.getClass.getClassLoader)
}

private[storage] object Reflected {
  def static(owner: Class[_], method: String, arguments: AnyRef*): Reflected =
    invoke(owner, null, method, arguments)

  private def lineage(first: Class[_]) =
    Iterator.iterate[Class[_]](first)(_.getSuperclass).takeWhile(_ != null)

  private def invoke(owner: Class[_], target: AnyRef, name: String, arguments: Seq[AnyRef]) = {
    def fits(method: Method) = method.getName == name &&
      method.getParameterTypes.toSeq.corresponds(arguments)(_.isInstance(_))
    val method = owner.getMethods
      .find(fits)
      .orElse(lineage(owner).flatMap(_.getDeclaredMethods.iterator).find(fits))
      .getOrElse(throw new NoSuchMethodException(s"${owner.getName}.$name"))
    method.setAccessible(true)
    try new Reflected(method.invoke(target, arguments: _*))
    catch { case wrapper: InvocationTargetException => throw wrapper.getCause }
  }
}
