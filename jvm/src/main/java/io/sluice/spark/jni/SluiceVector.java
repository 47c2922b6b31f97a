package io.sluice.spark.jni;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.BooleanType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A column read straight from the addresses of an Arrow array, which the native library has checked
 * against {@link #layout}.
 *
 * <p>One final class serves every type, because the call sites in Spark's ColumnarArray and
 * ColumnarRow are shared by all columns and would otherwise not be inlined. Null slots are safe to
 * read, as Spark expects. The scan owns the memory, so closing a vector does nothing.
 */
public final class SluiceVector extends ColumnVector {
  private static final int VIEW_BYTES = 16;
  private static final int INLINE_BYTES = 12;
  /** A dictionary's strings are made once per batch if it has this many rows for each of them. */
  private static final int ROWS_PER_SHARED_STRING = 8;
  /** The names of the types that come as views. */
  private static final Pattern VIEWS =
      Pattern.compile("binary|string.*|(var)?char.*|geometry.*|geography.*");
  /** The names of the types that are microseconds and the nanoseconds within each. */
  private static final Pattern NANOS = Pattern.compile("timestamp_(ltz|ntz)\\(.*");

  private final SluiceVector[] children;
  /** For a list of structs, the lists of each field. They share its offsets and its children. */
  private final SluiceVector[] fieldLists;

  private final BatchLease lease;

  /** A thread that has joined the lease of the current batch, or null. */
  private Thread reader;

  private int nullCount;
  /** 0 when there are no nulls. */
  private long validity;
  /** Values, views or offsets. */
  private long data;
  /** For a dictionary, the keys into {@link #data}. Otherwise 0. */
  private long keys;
  /** The table of pointers to the buffers that long views refer to. It is never empty. */
  private long viewBuffers;
  /** For a small dictionary, its entries. Otherwise null. */
  private UTF8String[] shared;

  /** The type must have no UDT in it. */
  public SluiceVector(DataType type, BatchLease lease) {
    this(
        type,
        lease,
        Arrays.stream(childTypes(type))
            .map(child -> new SluiceVector(child, lease))
            .toArray(SluiceVector[]::new));
  }

  private SluiceVector(DataType type, BatchLease lease, SluiceVector[] children) {
    super(type);
    this.lease = lease;
    this.children = children;
    boolean hasStructs = type instanceof ArrayType && children[0].type instanceof StructType;
    fieldLists =
        Arrays.stream(hasStructs ? children[0].children : new SluiceVector[0])
            .map(SluiceVector::newList)
            .toArray(SluiceVector[]::new);
  }

  private SluiceVector newList() {
    return new SluiceVector(new ArrayType(type, true), lease, new SluiceVector[] {this});
  }

  /** How these vectors read a struct of them, as the native library's {@code VectorLayout}. */
  public static String layout(SluiceVector[] fields) {
    return Arrays.stream(fields)
        .map(SluiceVector::ownLayout)
        .collect(Collectors.joining(",", "{\"struct\":[", "]}"));
  }

  private String ownLayout() {
    if (type instanceof ArrayType) {
      return "{\"list\":" + children[0].ownLayout() + "}";
    } else if (type instanceof MapType) {
      return "{\"list\":" + layout(children) + "}";
    } else if (type instanceof StructType || children.length > 0) {
      return layout(children);
    } else if (type instanceof DecimalType) {
      int precision = ((DecimalType) type).precision();
      return "{\"fixed\":" + (precision <= 9 ? 4 : precision <= 18 ? 8 : 16) + "}";
    } else if (type instanceof BooleanType || type instanceof NullType) {
      return "\"bits\"";
    } else if (VIEWS.matcher(type.typeName()).matches()) {
      return "\"views\"";
    }
    return "{\"fixed\":" + type.defaultSize() + "}";
  }

  private static DataType[] childTypes(DataType type) {
    if (type instanceof StructType) {
      StructField[] fields = ((StructType) type).fields();
      return Arrays.stream(fields).map(StructField::dataType).toArray(DataType[]::new);
    } else if (type instanceof ArrayType) {
      return new DataType[] {((ArrayType) type).elementType()};
    } else if (type instanceof MapType) {
      return new DataType[] {((MapType) type).keyType(), ((MapType) type).valueType()};
    } else if (type.typeName().equals("variant")) {
      return new DataType[] {DataTypes.BinaryType, DataTypes.BinaryType};
    } else if (NANOS.matcher(type.typeName()).matches()) {
      return new DataType[] {DataTypes.LongType, DataTypes.ShortType};
    }
    return new DataType[0];
  }

  /** Shows the ArrowArray at this address from now on. This thread must have fetched it. */
  public void point(long array) {
    if (ArrowArray.offset(array) != 0) {
      throw new AssertionError("Sluice exported an array with an offset");
    }
    reader = Thread.currentThread();
    nullCount = ArrowArray.nullCount(array);
    validity = nullCount == 0 ? 0 : ArrowArray.buffer(array, 0);
    boolean isCollection = type instanceof ArrayType || type instanceof MapType;
    if (isCollection || (children.length == 0 && !(type instanceof StructType))) {
      long dictionary = ArrowArray.dictionary(array);
      long values = dictionary == 0 ? array : dictionary;
      keys = dictionary == 0 ? 0 : ArrowArray.buffer(array, 1);
      data = ArrowArray.buffer(values, 1);
      viewBuffers = ArrowArray.bufferSlot(values, 2);
      int entries = ArrowArray.length(values);
      boolean isSmall = keys != 0 && entries <= ArrowArray.length(array) / ROWS_PER_SHARED_STRING;
      shared = isSmall && type instanceof StringType ? new UTF8String[entries] : null;
      if (shared != null) {
        Arrays.setAll(shared, key -> string(data + (long) VIEW_BYTES * key));
      }
    }
    // A map is a list of pairs.
    long parent = type instanceof MapType ? ArrowArray.child(array, 0) : array;
    for (int i = 0; i < children.length; i++) {
      children[i].point(ArrowArray.child(parent, i));
    }
    updateFieldLists();
  }

  private void updateFieldLists() {
    for (SluiceVector list : fieldLists) {
      list.reader = reader;
      list.nullCount = nullCount;
      list.validity = validity;
      list.data = data;
      list.updateFieldLists();
    }
  }

  /** From now on, even the thread that fetched the batch must ask the lease. */
  public void detach() {
    reader = null;
    for (SluiceVector child : children) {
      child.detach();
    }
    updateFieldLists();
  }

  /** Every read of the batch's memory starts from an address that has passed through here. */
  private long leased(long address) {
    if (reader != Thread.currentThread()) {
      lease.join();
      reader = Thread.currentThread();
    }
    return address;
  }

  @Override
  public void close() {}

  @Override
  public boolean hasNull() {
    return nullCount != 0;
  }

  @Override
  public int numNulls() {
    return nullCount;
  }

  @Override
  public boolean isNullAt(int row) {
    return validity != 0 && !bit(leased(validity), row);
  }

  private static boolean bit(long bits, int index) {
    return (Platform.getByte(null, bits + (index >>> 3)) & (1 << (index & 7))) != 0;
  }

  @Override
  public boolean getBoolean(int row) {
    return bit(leased(data), row);
  }

  @Override
  public byte getByte(int row) {
    return Platform.getByte(null, leased(data) + row);
  }

  @Override
  public short getShort(int row) {
    return Platform.getShort(null, leased(data) + 2L * row);
  }

  @Override
  public int getInt(int row) {
    return Platform.getInt(null, leased(data) + 4L * row);
  }

  @Override
  public long getLong(int row) {
    return Platform.getLong(null, leased(data) + 8L * row);
  }

  @Override
  public float getFloat(int row) {
    return Float.intBitsToFloat(getInt(row));
  }

  @Override
  public double getDouble(int row) {
    return Double.longBitsToDouble(getLong(row));
  }

  @Override
  public Decimal getDecimal(int row, int precision, int scale) {
    if (isNullAt(row)) {
      return null;
    } else if (precision <= 9) {
      return Decimal.createUnsafe(getInt(row), precision, scale);
    } else if (precision <= 18) {
      return Decimal.createUnsafe(getLong(row), precision, scale);
    }
    return Decimal.apply(wideDecimal(leased(data) + 16L * row, scale), precision, scale);
  }

  private static BigDecimal wideDecimal(long address, int scale) {
    long low = Platform.getLong(null, address);
    long high = Platform.getLong(null, address + 8);
    if (high == low >> 63) {
      return BigDecimal.valueOf(low, scale);
    }
    byte[] bigEndian = ByteBuffer.allocate(16).putLong(high).putLong(low).array();
    return new BigDecimal(new BigInteger(bigEndian), scale);
  }

  @Override
  public UTF8String getUTF8String(int row) {
    if (isNullAt(row)) {
      return null;
    }
    return shared != null ? shared[key(row)] : string(view(row));
  }

  private UTF8String string(long view) {
    int length = Platform.getInt(null, view);
    return UTF8String.fromAddress(null, bytesOf(view, length), length);
  }

  @Override
  public byte[] getBinary(int row) {
    if (isNullAt(row)) {
      return null;
    }
    long view = view(row);
    byte[] bytes = new byte[Platform.getInt(null, view)];
    Platform.copyMemory(
        null, bytesOf(view, bytes.length), bytes, Platform.BYTE_ARRAY_OFFSET, bytes.length);
    return bytes;
  }

  private long view(int row) {
    return keys == 0
        ? leased(data) + (long) VIEW_BYTES * row
        : data + (long) VIEW_BYTES * key(row);
  }

  private int key(int row) {
    return Platform.getInt(null, leased(keys) + 4L * row);
  }

  private long bytesOf(long view, int length) {
    // Real lengths straddle the limit at random, so both places are worked out and one is masked.
    long isLong = (INLINE_BYTES - length) >> 31;
    long place = Platform.getLong(null, view + 8) & isLong;
    long inBuffer = Platform.getLong(null, viewBuffers + 8L * (int) place) + (place >>> 32);
    return (inBuffer & isLong) | ((view + 4) & ~isLong);
  }

  @Override
  public ColumnarArray getArray(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    return new ColumnarArray(children[0], start, getInt(row + 1) - start);
  }

  @Override
  public ColumnarMap getMap(int row) {
    if (isNullAt(row)) {
      return null;
    }
    int start = getInt(row);
    return new ColumnarMap(children[0], children[1], start, getInt(row + 1) - start);
  }

  @Override
  public SluiceVector getChild(int ordinal) {
    return children[ordinal];
  }

  /**
   * A field of a struct, or of each struct in a list. The native library makes a field NULL
   * wherever its struct is.
   */
  public SluiceVector field(int ordinal) {
    return type instanceof ArrayType ? fieldLists[ordinal] : children[ordinal];
  }
}
