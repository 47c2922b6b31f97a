package io.sluice.it.general

import io.sluice.it.matrix.JoinFilterSuite

class OrcJoinFilterSuite extends JoinFilterSuite {
  override protected def fileFormat: String = "orc"
}
