package io.sluice.it

import org.apache.logging.log4j.{Level, LogManager}
import org.apache.logging.log4j.core.{LogEvent, Logger}
import org.apache.logging.log4j.core.appender.AbstractAppender
import org.apache.logging.log4j.core.config.{Configurator, Property}

object LogCapture {

  /** The result of `body`, and what it logged under the logger `name`, from debug level up. */
  def apply[T](name: String)(body: => T): (T, String) = {
    val lines = new StringBuffer
    val appender = new AbstractAppender("capture", null, null, true, Property.EMPTY_ARRAY) {
      override def append(event: LogEvent): Unit =
        lines.append(event.getMessage.getFormattedMessage + "\n"): Unit
    }
    appender.start()
    Configurator.setLevel(name, Level.DEBUG)
    val logger = LogManager.getLogger(name).asInstanceOf[Logger]
    logger.addAppender(appender)
    try body -> lines.toString
    finally {
      logger.removeAppender(appender)
      Configurator.setLevel(name, Level.WARN)
    }
  }
}
