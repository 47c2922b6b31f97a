//! Rewrites a page's values as PLAIN, using the `parquet` crate's decoders for the other encodings.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use ::parquet::basic::{self, Repetition};
use ::parquet::column::page::{Page, PageMetadata, PageReader};
use ::parquet::column::reader::ColumnReaderImpl;
use ::parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType,
    Int32Type, Int64Type,
};
use ::parquet::errors::{ParquetError, Result as ParquetResult};
use ::parquet::schema::types::{ColumnDescriptor, ColumnPath, Type};
use arrow_buffer::Buffer;

use crate::bits::mask;
use crate::error::{Error, Result};
use crate::parquet::page_header::Encoding;
use crate::parquet::types::Physical;

/// Decoded at a time, so that a false count fails before it can allocate much.
const STEP_VALUES: usize = 4096;

/// `count` is the number of values that are not null.
pub fn to_plain(
    bytes: Buffer,
    encoding: Encoding,
    physical: Physical,
    count: usize,
) -> Result<Buffer> {
    let page = ValuesOnly { bytes, encoding, count };
    // The crate panics on some damaged pages.
    let plain = catch_unwind(AssertUnwindSafe(|| match physical {
        Physical::Boolean => page
            .decode::<BoolType>(0, append)
            .map(|flags| mask(&flags, |flag| flag != 0).values().to_vec()),
        Physical::Int32 => page.decode::<Int32Type>(0, append),
        Physical::Int64 => page.decode::<Int64Type>(0, append),
        Physical::Float => page.decode::<FloatType>(0, append),
        Physical::Double => page.decode::<DoubleType>(0, append),
        Physical::Int96 => page.decode::<FixedLenByteArrayType>(super::INT96_BYTES, append),
        Physical::FixedBytes(width) => page.decode::<FixedLenByteArrayType>(width, append),
        Physical::Bytes => page.decode::<ByteArrayType>(0, |value, plain| {
            plain.extend((value.len() as u32).to_le_bytes());
            append(value, plain);
        }),
    }));
    match plain {
        Ok(Ok(plain)) => Ok(Buffer::from_vec(plain)),
        Ok(Err(error)) => Err(Error::corrupt(format!("a {encoding:?} page is not valid: {error}"))),
        Err(_) => Err(Error::corrupt(format!("a {encoding:?} page is not valid"))),
    }
}

#[inline]
fn append(value: &impl AsBytes, plain: &mut Vec<u8>) {
    plain.extend_from_slice(value.as_bytes());
}

/// Values without their levels, shown to the crate as the only page of a required column.
struct ValuesOnly {
    bytes: Buffer,
    encoding: Encoding,
    count: usize,
}

impl ValuesOnly {
    fn decode<T: DataType>(
        self,
        width: usize,
        write: impl Fn(&T::T, &mut Vec<u8>),
    ) -> ParquetResult<Vec<u8>> {
        let column = Type::primitive_type_builder("values", T::get_physical_type())
            .with_repetition(Repetition::REQUIRED)
            .with_length(width as i32)
            .build()?;
        let column = ColumnDescriptor::new(Arc::new(column), 0, 0, ColumnPath::new(Vec::new()));
        let mut left = self.count;
        let mut reader =
            ColumnReaderImpl::<T>::new(Arc::new(column), Box::new(OnePage(Some(self.into_page()))));
        let (mut plain, mut values) = (Vec::new(), Vec::new());
        while left > 0 {
            values.clear();
            let (read, ..) = reader.read_records(left.min(STEP_VALUES), None, None, &mut values)?;
            // Views address a page with 31 bits.
            if read == 0 || i32::try_from(plain.len()).is_err() {
                return Err(ParquetError::General("its values do not match its header".into()));
            }
            values.iter().for_each(|value| write(value, &mut plain));
            left -= read;
        }
        Ok(plain)
    }

    fn into_page(self) -> Page {
        #[expect(deprecated, reason = "the crate refuses it for values, which is the right error")]
        let encoding = match self.encoding {
            Encoding::Plain => basic::Encoding::PLAIN,
            Encoding::Dictionary => basic::Encoding::RLE_DICTIONARY,
            Encoding::Rle => basic::Encoding::RLE,
            Encoding::BitPacked => basic::Encoding::BIT_PACKED,
            Encoding::DeltaBinaryPacked => basic::Encoding::DELTA_BINARY_PACKED,
            Encoding::DeltaLengthByteArray => basic::Encoding::DELTA_LENGTH_BYTE_ARRAY,
            Encoding::DeltaByteArray => basic::Encoding::DELTA_BYTE_ARRAY,
            Encoding::ByteStreamSplit => basic::Encoding::BYTE_STREAM_SPLIT,
            Encoding::Alp => basic::Encoding::ALP,
        };
        Page::DataPage {
            buf: bytes::Bytes::from_owner(self.bytes),
            num_values: self.count as u32,
            encoding,
            def_level_encoding: basic::Encoding::RLE,
            rep_level_encoding: basic::Encoding::RLE,
            statistics: None,
        }
    }
}

struct OnePage(Option<Page>);

impl Iterator for OnePage {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageReader for OnePage {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        Ok(self.0.take())
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        let metadata = |page: &Page| PageMetadata {
            num_rows: None,
            num_levels: Some(page.num_values() as usize),
            is_dict: false,
        };
        Ok(self.0.as_ref().map(metadata))
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.0 = None;
        Ok(())
    }
}
