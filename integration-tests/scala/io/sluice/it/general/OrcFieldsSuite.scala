package io.sluice.it.general

import io.sluice.it.matrix.FieldsSuite

class OrcFieldsSuite extends FieldsSuite {
  override protected def fileFormat: String = "orc"
}
