package io.sluice.it.matrix

import java.io.File
import java.nio.{ByteBuffer, ByteOrder}

import scala.util.Random

import io.sluice.it.{Answer, ParquetFiles, SluiceSuite}

/** Geometries and geographies, which Spark reads from Parquet from 4.2 on. */
class SpatialSuite extends SluiceSuite {
  private val Types = Seq("geometry(3857)", "geography(4326)")

  /** True if Spark has an answer. */
  private def agree(query: Query) =
    if (viaSpark(query).isInstanceOf[Answer]) check(query).rows.nonEmpty
    else checkRefusal(query).conditions.isEmpty

  /** Most are valid. */
  private def wkb(random: Random, kind: Int, dimensions: Int): Array[Byte] = {
    val order = if (random.nextBoolean()) ByteOrder.LITTLE_ENDIAN else ByteOrder.BIG_ENDIAN
    def rarely[T](usual: T, others: T*) =
      if (random.nextInt(25) > 0) usual else others(random.nextInt(others.size))
    def int(value: Int) = ByteBuffer.allocate(4).order(order).putInt(value).array
    def point = Array
      .fill(Seq(2, 3, 3, 4)(dimensions))(
        rarely(random.nextInt(90).toDouble, Double.NaN, Double.PositiveInfinity, 100.0, -181.0))
      .flatMap(ByteBuffer.allocate(8).order(order).putDouble(_).array)
    def counted(parts: Seq[Array[Byte]]) =
      int(rarely(parts.size, -1, parts.size + 1)) ++ parts.flatten
    def ring = {
      val first = point; counted(first +: Seq.fill(rarely(2, 0, 1))(first) :+ rarely(first, point))
    }
    val body = kind match {
      case 1 => point
      case 2 => counted(Seq.fill(random.nextInt(4))(point))
      case 3 => counted(Seq.fill(random.nextInt(3))(ring))
      case _ =>
        def part = if (kind == 7) 1 + random.nextInt(6) else rarely(kind - 3, 1, 2)
        counted(Seq.fill(random.nextInt(3))(wkb(random, part, rarely(dimensions, 0, 1))))
    }
    Array[Byte](rarely(if (order == ByteOrder.BIG_ENDIAN) 0 else 1, 2).toByte) ++ int(
      rarely(1000 * dimensions + kind, 0, 8, 4001)) ++ body ++ rarely(Nil, List[Byte](0))
  }

  if (sparkIsAtLeast("4.2")) {
    test("what Spark has written, at any depth") {
      val point = "unhex(concat('0101000000000000000000', hex(id + 16), '400000000000000040'))"
      val path = write(
        s"select id, g, array(g, null) a, named_struct('g', st_geogfromwkb($point)) s from (select id, st_geomfromwkb($point, 3857) g from range(60))")
      checkEveryWay(path)(_.where("id % 2 = 0"))
      checkEveryWay(path)(_.selectExpr("st_srid(g)", "st_asbinary(s.g)"))
    }

    test("random WKB is read or refused as by Spark") {
      val random = new Random(sys.env.getOrElse("SLUICE_SEED", "0").toLong)
      val answers = for (n <- 0 until 84) yield {
        val value = wkb(random, 1 + n % 7, random.nextInt(4))
        val path = ParquetFiles.write(newPath(), "optional binary g;", Seq(Seq(value), Seq(null)))
        withClue(value.map(byte => f"$byte%02x").mkString)(
          agree(_.schema(s"g ${Types(n % 2)}").load(path)))
      }
      assert(answers.count(identity) > 20 && answers.count(!_) > 10)
    }

    test("the public files, if they are beside the checkout") {
      val directory =
        new File(sys.props("sluice.root"), "../shared/parquet-testing-features/data/geospatial")
      assume(directory.isDirectory, s"$directory does not exist")
      val answers =
        for (file <- dataFiles(directory.getPath); dataType <- Types)
          yield withClue(file)(
            agree(_.schema(s"geometry $dataType, geography $dataType").load(file.getPath)))
      assert(answers.count(identity) > 10)
    }
  }
}
