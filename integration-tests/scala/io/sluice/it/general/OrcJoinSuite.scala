package io.sluice.it.general

import io.sluice.it.matrix.{GroupsBelowJoinsSuite, JoinFilterSuite}

class OrcJoinFilterSuite extends JoinFilterSuite {
  override protected def fileFormat: String = "orc"
}

class OrcGroupsBelowJoinsSuite extends GroupsBelowJoinsSuite {
  override protected def fileFormat: String = "orc"
}
