package io.sluice.spark.formats

import org.apache.commons.io.IOUtils

/**
 * The part of Sluice that names a table format's classes. Sluice's own loader need not see those, as
 * when only they come from `--jars`, so that part is loaded again below the format's loader.
 * None of its objects may be sent to an executor, which would load their classes in the usual way.
 *
 * @param entry a class with no arguments. Its package is that part.
 */
private[formats] final class Linked[T](entry: String) extends ClassValue[T] {
  private val ours = getClass.getClassLoader
  private val part = entry.take(entry.lastIndexOf('.') + 1)

  override protected def computeValue(ofFormat: Class[_]): T =
    new Loader(ofFormat.getClassLoader)
      .loadClass(entry)
      .getConstructor()
      .newInstance()
      .asInstanceOf[T]

  private final class Loader(formats: ClassLoader) extends ClassLoader(formats) {
    override def loadClass(name: String, resolve: Boolean): Class[_] =
      if (name.startsWith(part))
        synchronized(Option[Class[_]](findLoadedClass(name)).getOrElse(define(name)))
      else if (name.startsWith("io.sluice.spark.")) ours.loadClass(name)
      else super.loadClass(name, resolve)

    private def define(name: String): Class[_] = {
      val bytes = IOUtils.resourceToByteArray(s"${name.replace('.', '/')}.class", ours)
      defineClass(name, bytes, 0, bytes.length)
    }
  }
}
