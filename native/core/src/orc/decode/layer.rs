//! One column on the way from the top of the schema down to a leaf. A column has an entry only
//! where its parent has a value, so each layer tells the next how many entries to read.

use std::sync::Arc;

use arrow_array::types::{Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};

use super::decimals::Decimals;
use super::integers::{Integers, Sign};
use super::numbers::{Booleans, Floats, TinyInts, WholeNumbers, Width};
use super::runs::{Bits, spread_bits};
use super::stream::Stream;
use super::strings::{Keys, Strings, total};
use super::timestamps::{Clock, Timestamps};
use super::{Seek, Values, steps};
use crate::base::calendar::Zones;
use crate::base::error::{Error, Result};
use crate::base::memory::Purpose;
use crate::format::column::{BatchBudget, Shape, check_count};
use crate::orc::conversions::Rules;
use crate::orc::schema::Kind;
use crate::orc::stripe::{Part, Stripe};
use crate::types::schema::DecimalWidth;

pub enum Content {
    Struct,
    /// Of lists or maps, and those of the batch.
    Lengths(Box<Integers>, Vec<i64>),
    Leaf(Box<dyn Values>),
}

pub struct Layer {
    pub column: usize,
    pub content: Content,
    /// Absent if no entry of the stripe is null.
    present: Option<Bits>,
    batch_present: BooleanBufferBuilder,
    batch_entries: usize,
}

impl Layer {
    /// `keeps_all` is for a leaf that must be decoded with all that it stores.
    pub fn new(
        stripe: &Arc<Stripe>,
        column: usize,
        kind: Kind,
        rules: &Rules,
        keeps_all: bool,
    ) -> Result<Self> {
        let has_nulls = stripe.place(column, Part::Present).is_some();
        Ok(Self {
            column,
            content: content(stripe, column, kind, rules, keeps_all)?,
            present: has_nulls.then(|| Bits::new(Stream::new(stripe, column, Part::Present))),
            batch_present: BooleanBufferBuilder::new(0),
            batch_entries: 0,
        })
    }

    /// Adds entries to the batch, and returns how many the next layer has for them.
    pub fn read(&mut self, entries: usize, budget: &mut BatchBudget) -> Result<usize> {
        self.batch_entries += entries;
        check_count(self.batch_entries, "row")?;
        // In steps, so that a damaged length runs out of data before it runs out of memory.
        steps(entries).map(|count| self.read_part(count, budget)).sum()
    }

    fn read_part(&mut self, entries: usize, budget: &mut BatchBudget) -> Result<usize> {
        budget.take_slots(entries, if matches!(self.content, Content::Struct) { 0 } else { 8 })?;
        let values = match &mut self.present {
            Some(present) => present.read(entries, Some(&mut self.batch_present))?,
            None => entries,
        };
        match &mut self.content {
            Content::Struct => Ok(values),
            Content::Lengths(lengths, batch) => read_lengths(lengths, values, batch),
            Content::Leaf(leaf) => leaf.read(values, budget).map(|()| 0),
        }
    }

    fn skip(&mut self, entries: usize) -> Result<usize> {
        let values = self.present.as_mut().map_or(Ok(entries), |bits| bits.read(entries, None))?;
        match &mut self.content {
            Content::Struct => Ok(values),
            Content::Lengths(lengths, _) => steps(values).try_fold(0usize, |sum, count| {
                Ok(sum.saturating_add(read_lengths(lengths, count, &mut Vec::new())?))
            }),
            Content::Leaf(leaf) => leaf.skip(values).map(|()| 0),
        }
    }

    /// Ends the batch, whose `len` slots include those that a struct above makes null.
    pub fn finish(
        &mut self,
        len: usize,
        above: Option<NullBuffer>,
        is_wanted: bool,
    ) -> (Shape, usize) {
        self.batch_entries = 0;
        let nulls = match self.present {
            Some(_) => {
                Some(NullBuffer::new(spread_bits(self.batch_present.finish(), above.as_ref())))
            }
            None => above,
        };
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        let Content::Lengths(_, batch) = &mut self.content else {
            return (Shape { len, nulls, offsets: None }, len);
        };
        let lengths = std::mem::take(batch);
        let offsets = is_wanted.then(|| offsets(&lengths, nulls.as_ref()));
        (Shape { len, nulls, offsets }, lengths.iter().sum::<i64>() as usize)
    }

    /// In the order of their positions in the row index.
    pub fn decoders(&mut self) -> Vec<&mut dyn Seek> {
        let own = match &mut self.content {
            Content::Struct => Vec::new(),
            Content::Lengths(lengths, _) => vec![lengths.as_mut() as &mut dyn Seek],
            Content::Leaf(leaf) => leaf.decoders(),
        };
        self.present.iter_mut().map(|bits| bits as &mut dyn Seek).chain(own).collect()
    }
}

/// `layers` run from a top-level column down to a leaf.
pub fn skip_rows(layers: &mut [Layer], rows: usize) -> Result<()> {
    layers.iter_mut().try_fold(rows, |entries, layer| layer.skip(entries)).map(drop)
}

fn read_lengths(lengths: &mut Integers, count: usize, out: &mut Vec<i64>) -> Result<usize> {
    let start = out.len();
    lengths.read(count, out)?;
    total(&out[start..]).ok_or_else(|| Error::corrupt("a list has over 2^31 elements"))
}

fn offsets(lengths: &[i64], nulls: Option<&NullBuffer>) -> OffsetBuffer<i32> {
    let mut lengths = lengths.iter().map(|len| *len as usize);
    match nulls {
        None => OffsetBuffer::from_lengths(lengths),
        Some(nulls) => OffsetBuffer::from_lengths(
            nulls.iter().map(|is_valid| if is_valid { lengths.next().unwrap_or(0) } else { 0 }),
        ),
    }
}

fn content(
    stripe: &Arc<Stripe>,
    column: usize,
    kind: Kind,
    rules: &Rules,
    keeps_all: bool,
) -> Result<Content> {
    let (encoding, context) = (stripe.encoding(column)?, &stripe.context);
    let stream = |part| Stream::new(stripe, column, part);
    let signed = |part| Integers::new(stream(part), encoding.is_v2, Sign::Signed);
    let unsigned = |part| Integers::new(stream(part), encoding.is_v2, Sign::Unsigned);
    let whole = |width| Box::new(WholeNumbers::new(signed(Part::Data), width));
    let strings = |part| {
        Strings::new(
            stream(part),
            unsigned(Part::Length),
            if keeps_all { Kind::Binary } else { kind },
        )
    };
    Ok(Content::Leaf(match (kind, encoding.dictionary_len) {
        (Kind::String | Kind::Varchar(_) | Kind::Char(_) | Kind::Binary, dictionary) => {
            match dictionary {
                None => Box::new(strings(Part::Data)),
                Some(len) => {
                    let reservation = context.memory.overdraw(Purpose::Pages, 0);
                    Box::new(Keys::new(
                        unsigned(Part::Data),
                        strings(Part::Dictionary),
                        len,
                        reservation,
                    ))
                }
            }
        }
        (_, Some(_)) => return Err(Error::corrupt("a column that is not text has a dictionary")),
        (Kind::Struct | Kind::Other(_), _) => return Ok(Content::Struct),
        (Kind::List | Kind::Map, _) => {
            return Ok(Content::Lengths(unsigned(Part::Length).into(), Vec::new()));
        }
        (Kind::Boolean, _) => Box::new(Booleans::new(stream(Part::Data))),
        (Kind::Byte, _) => Box::new(TinyInts::new(stream(Part::Data))),
        (Kind::Date, _) if rules.is_proleptic => whole(Width::ProlepticDays(context.clone())),
        (Kind::Short | Kind::Int | Kind::Date, _) => whole(Width::Int),
        (Kind::Long, _) => whole(Width::Long),
        (Kind::Float, _) => Box::new(Floats::<Float32Type>::new(stream(Part::Data))),
        (Kind::Double, _) => Box::new(Floats::<Float64Type>::new(stream(Part::Data))),
        (Kind::Decimal { precision, scale }, _) => {
            let (digits, scales) = (stream(Part::Data), signed(Part::Secondary));
            match DecimalWidth::of(precision) {
                DecimalWidth::Bits32 => {
                    Box::new(Decimals::<Int32Type>::new(digits, scales, precision, scale))
                }
                DecimalWidth::Bits64 => {
                    Box::new(Decimals::<Int64Type>::new(digits, scales, precision, scale))
                }
                DecimalWidth::Bits128 => {
                    Box::new(Decimals::<Decimal128Type>::new(digits, scales, precision, scale))
                }
            }
        }
        (Kind::Timestamp | Kind::Instant, _) => {
            let zones = match kind {
                Kind::Instant => Zones { writer: Some("UTC".to_owned()), reads_in_utc: true },
                _ => Zones { writer: stripe.writer_zone.clone(), reads_in_utc: rules.reads_in_utc },
            };
            let (is_proleptic, context) = (rules.is_proleptic, context.clone());
            let clock = Clock { zones, is_proleptic, keeps_nanos: keeps_all, context };
            Box::new(Timestamps::new(signed(Part::Data), unsigned(Part::Secondary), clock))
        }
    }))
}
