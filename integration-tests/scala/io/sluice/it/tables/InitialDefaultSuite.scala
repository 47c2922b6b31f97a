package io.sluice.it.tables

import java.math.BigDecimal
import java.nio.ByteBuffer
import java.util.UUID

import org.apache.iceberg.TableProperties.DEFAULT_NAME_MAPPING
import org.apache.iceberg.expressions.Literal
import org.apache.iceberg.mapping.{MappingUtil, NameMappingParser}
import org.apache.iceberg.types.Type
import org.apache.iceberg.types.Types._
import org.scalatest.{Outcome => TestOutcome}

import io.sluice.it.Outcome

/** Iceberg's `initial-default`. The rows are literal, and the same for every file format. */
abstract class AnyInitialDefaultSuite extends IcebergTables {
  override def withFixture(test: NoArgTest): TestOutcome = {
    assume(icebergIsAtLeast(9), "this Iceberg cannot add a default")
    super.withFixture(test)
  }

  protected def table(columns: String, rows: String*) = {
    val name = iceberg(columns, "format-version" -> 3, "write.format.default" -> fileFormat)
    if (rows.nonEmpty) sql(s"insert into $name values ${rows.mkString(", ")}")
    name
  }

  /** Iceberg's reader must give the rows too, but it refuses a default in ORC, and misreads some before 1.12. */
  override protected def expect(query: String, rows: String*): Unit =
    if (!isOrc && icebergIsAtLeast(12)) super.expect(query, rows: _*)
    else assert(ours(spark.sql(query)).rows == rows.sorted, query): Unit

  protected def addSeven(table: String, parent: String, name: String) =
    load(table).updateSchema().addColumn(parent, name, IntegerType.get, Literal.of(7)).commit()

  test("every scalar type, read and filtered") {
    val bytes = ByteBuffer.wrap("ab".getBytes("US-ASCII"))
    val uuid = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
    def decimal(text: String) = Literal.of(new BigDecimal(text))
    // The type, its default, that as SQL, and as it is rendered.
    val cases = Seq[(Type, Literal[_], String, String)](
      (BooleanType.get, Literal.of(true), "true", "true"),
      (IntegerType.get, Literal.of(-7), "-7", "-7"),
      (LongType.get, Literal.of(1L << 40), "1099511627776", "1099511627776"),
      (FloatType.get, Literal.of(1.5f), "1.5f", "1.5"),
      (DoubleType.get, Literal.of(-2.25), "-2.25d", "-2.25"),
      (DecimalType.of(5, 2), decimal("-1.25"), "-1.25", "-1.25"),
      (DecimalType.of(15, 2), decimal("1234567890.12"), "1234567890.12", "1234567890.12"),
      (
        DecimalType.of(30, 1),
        decimal("12345678901234567890.1"),
        "12345678901234567890.1",
        "12345678901234567890.1"),
      (DateType.get, Literal.of(10), "date'1970-01-11'", "10"),
      (
        TimestampType.withZone,
        Literal.of(1000001L),
        "timestamp'1970-01-01 00:00:01.000001Z'",
        "1000001"),
      (
        TimestampType.withoutZone,
        Literal.of(2000000L),
        "timestamp_ntz'1970-01-01 00:00:02'",
        "2000000"),
      (
        StringType.get,
        Literal.of("a string of some length"),
        "'a string of some length'",
        "'a string of some length'"),
      (UUIDType.get, Literal.of(UUID.fromString(uuid)), s"'$uuid'", s"'$uuid'"),
      (FixedType.ofLength(2), Literal.of(bytes), "x'6162'", "'ab'"),
      (BinaryType.get, Literal.of(bytes), "x'6162'", "'ab'"))
    val t = table("id int", "(1)")
    cases.zipWithIndex
      .foldLeft(load(t).updateSchema()) { case (update, ((kind, default, _, _), n)) =>
        update.addColumn(s"c$n", kind, default)
      }
      .commit()
    sql(s"insert into $t values (2${", null" * cases.size})")
    expect(
      s"select * from $t",
      cases.map(_._4).mkString("{1,", ",", "}"),
      s"{2${",null" * cases.size}}")
    for (((kind, _, literal, _), n) <- cases.zipWithIndex) {
      // Iceberg cannot plan a comparison of a UUID with Spark's string in every release.
      val column = if (kind == UUIDType.get) s"lower(c$n)" else s"c$n"
      assert(
        ours(spark.sql(s"select id from $t where $column = $literal")).rows == Seq("{1}"),
        kind)
      assert(ours(spark.sql(s"select id from $t where $column != $literal")).rows == Nil, kind)
      assert(ours(spark.sql(s"select id from $t where c$n is null")).rows == Seq("{2}"), kind)
    }
  }

  test("only absence counts, and a filter sees the default") {
    val t = table("id int", "(1)")
    addSeven(t, null, "d")
    sql(s"insert into $t values (2, null), (3, 7), (4, 9)")
    expect(s"select * from $t", "{1,7}", "{2,null}", "{3,7}", "{4,9}")
    expect(s"select d from $t", "{7}", "{null}", "{7}", "{9}")
    for ((condition, ids) <- Seq(
        "d = 7" -> "13",
        "d > 7" -> "4",
        "d <= 7" -> "13",
        "d != 7" -> "4",
        "d is null" -> "2",
        "d is not null" -> "134",
        "d in (7, 8)" -> "13",
        "d not in (9, 8)" -> "13",
        "not d <=> 7" -> "24",
        "d = 9 or id = 1" -> "14",
        "d + 1 = 8" -> "13"))
      expect(s"select id from $t where $condition", ids.map(id => s"{$id}"): _*)
  }

  test("in structs, list elements and map values, where a NULL parent stays NULL") {
    val t = table(
      "id int, s struct<a: int, t: struct<b: int>>, l array<struct<a: int>>, m map<string, struct<a: int>>",
      "(1, (1, struct(2)), array(struct(3), null), map('k', struct(4), 'n', null))",
      "(2, (null, null), array(), map())",
      "(3, null, null, null)")
    Seq("s", "s.t", "l", "m").foreach(addSeven(t, _, "d"))
    sql(s"insert into $t values (4, (1, (2, null), null), array((3, null)), map('k', (4, 8)))")
    expect(
      s"select * from $t",
      "{1,{1,{2,7},7},[{3,7},null],['k','n']->[{4,7},null]}",
      "{2,{null,null,7},[],[]->[]}",
      "{3,null,null,null}",
      "{4,{1,{2,null},null},[{3,null}],['k']->[{4,8}]}")
    expect(
      s"select s.d, s.t.d, l.d, m['k'].d, m['n'].d from $t",
      "{7,7,[7,null],7,null}",
      "{7,null,[],null,null}",
      "{null,null,null,null,null}",
      "{null,null,[null],8,null}")
    expect(s"select id from $t where s.d = 7", "{1}", "{2}")
    expect(s"select id from $t where s.t.d = 7", "{1}")
    expect(s"select id from $t where s.t.d is null", "{2}", "{3}", "{4}")
    expect(s"select id from $t where array_contains(l.d, 7) and m['k'].d = 7", "{1}")
  }

  test("a struct of which every field is defaulted") {
    val t = table("id int, s struct<gone: int>", "(1, struct(5))", "(2, null)", "(3, struct(null))")
    Seq("d", "e").foreach(addSeven(t, "s", _))
    sql(s"alter table $t drop column s.gone")
    expect(s"select * from $t", "{1,{7,7}}", "{2,null}", "{3,{7,7}}")
    expect(s"select s from $t where s.e = 7", "{{7,7}}", "{{7,7}}")
  }

  test("a required field is filled") {
    val t = table("id int, s struct<a: int>", "(1, struct(5))", "(2, null)")
    load(t)
      .updateSchema()
      .addRequiredColumn("r", StringType.get, Literal.of("x"))
      .addRequiredColumn("s", "r", LongType.get, Literal.of(9L))
      .commit()
    expect(s"select * from $t", "{1,{5,9},'x'}", "{2,null,'x'}")
    expect(s"select id from $t where r = 'x' and s.r = 9", "{1}")
  }

  test(
    "a file without ids is bound by the name mapping, and what is still absent takes its default") {
    val t = table("id int, s struct<a: int>, l array<struct<a: int>>")
    Seq(null, "s", "l").foreach(addSeven(t, _, "d"))
    addSeven(t, null, "e")
    val mapping = NameMappingParser.toJson(MappingUtil.create(load(t).schema))
    load(t).updateProperties().set(DEFAULT_NAME_MAPPING, mapping).commit()
    importFile(t, "select 5 e, array(named_struct('d', 3)) l, named_struct('a', 2) s, 1 id")
    sql(s"alter table $t rename column e to renamed", s"alter table $t rename column s.a to b")
    expect(s"select * from $t", "{1,{2,7},[{null,3}],7,5}")
    expect(s"select id from $t where d = 7 and renamed = 5 and s.d = 7", "{1}")
    expect(s"select id from $t where renamed = 7")
  }
}

class InitialDefaultSuite extends AnyInitialDefaultSuite {
  test("with no mapping, a file without ids is bound by position and never by name") {
    val t = table("id int, other int")
    addSeven(t, null, "d")
    importFile(t, "select 1 id, 2 d")
    expect(s"select * from $t", "{1,2,7}")
    expect(s"select id from $t where d = 2")
  }
}

class OrcInitialDefaultSuite extends AnyInitialDefaultSuite {
  override protected def fileFormat = "orc"

  test("with no mapping, a file without ids is bound by name as in Iceberg, and gets no default") {
    val t = table("id int, s struct<a: int, b: int>")
    importFile(t, "select named_struct('b', 2) s, 1 id")
    assert(same(s"select * from $t").rows == Seq("{1,{null,2}}"))
    addSeven(t, "s", "d")
    val refusal = refused(withTakeover(Outcome.of(spark.table(t))))
    assertMentions(refusal.messages, "SLUICE_UNSUPPORTED", "schema.name-mapping.default")
  }
}
