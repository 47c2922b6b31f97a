//! Encodes a value anew, byte for byte as Spark does: with a dictionary of only its own keys, in
//! the order in which they are met.

use foldhash::HashMap;

use super::encoding::{ARRAY, OBJECT, SHORT_STRING, Scalar, VERSION, digits, key_order, primitive};
use super::shredded::{Opened, Value};
use crate::base::error::{Fault, Result, VariantFlaw};
use crate::base::limits::{VARIANT_BYTES, VARIANT_DEPTH};

const LONGEST_SHORT_STRING: usize = 63;

#[derive(Default)]
pub struct Builder<'a> {
    value: Vec<u8>,
    metadata: Vec<u8>,
    /// By id.
    keys: Vec<&'a [u8]>,
    /// These are of an earlier value, which most often has had the same keys in the same order.
    earlier_keys: Vec<&'a [u8]>,
    /// Empty while `keys` is a prefix of `earlier_keys`.
    ids: HashMap<&'a [u8], usize>,
    /// Those of every container that is still open.
    members: Vec<Member>,
    header: Vec<u8>,
}

struct Member {
    id: usize,
    offset: usize,
}

impl<'a> Builder<'a> {
    /// The value's bytes and its metadata.
    pub fn build(&mut self, value: Value<'a>) -> Result<(&[u8], &[u8])> {
        std::mem::swap(&mut self.keys, &mut self.earlier_keys);
        self.keys.clear();
        self.ids.clear();
        self.value.clear();
        self.append(value, 0)?;
        if self.metadata.is_empty() || self.keys != self.earlier_keys {
            self.write_metadata()?;
        }
        Ok((&self.value, &self.metadata))
    }

    fn id_of(&mut self, key: &'a [u8]) -> usize {
        let next = self.keys.len();
        if self.ids.is_empty() && self.earlier_keys.get(next) != Some(&key) {
            self.ids.extend(self.keys.iter().copied().zip(0..));
        } else if self.ids.is_empty() {
            self.keys.push(key);
            return next;
        }
        *self.ids.entry(key).or_insert_with(|| {
            self.keys.push(key);
            next
        })
    }

    fn append(&mut self, value: Value<'a>, depth: usize) -> Result<()> {
        if depth > VARIANT_DEPTH {
            return Err(Fault::Unreadable(format!(
                "a variant is over {VARIANT_DEPTH} levels deep. Read only some of its fields"
            ))
            .into());
        }
        let (start, first) = (self.value.len(), self.members.len());
        match value.open()? {
            Opened::Scalar(_, Some(bytes)) => self.value.extend_from_slice(bytes),
            Opened::Scalar(scalar, None) => write_scalar(&mut self.value, scalar),
            Opened::Array(array) => {
                for position in 0..array.len() {
                    self.members.push(Member { id: 0, offset: self.value.len() - start });
                    self.append(array.element(position)?, depth + 1)?;
                }
                self.close(ARRAY, start, first);
            }
            Opened::Object(object) => {
                object.for_each(|key, field| {
                    let member = Member { id: self.id_of(key), offset: self.value.len() - start };
                    self.members.push(member);
                    self.append(field, depth + 1)
                })?;
                self.sort_fields(first)?;
                self.close(OBJECT, start, first);
            }
        }
        check_size(self.value.len())
    }

    fn sort_fields(&mut self, first: usize) -> Result<()> {
        let fields = &mut self.members[first..];
        fields.sort_unstable_by(|a, b| key_order(self.keys[a.id], self.keys[b.id]));
        let Some(pair) = fields.windows(2).find(|pair| pair[0].id == pair[1].id) else {
            return Ok(());
        };
        let key = String::from_utf8_lossy(self.keys[pair[0].id]).into_owned();
        Err(Fault::Variant(VariantFlaw::DuplicateKey { key }).into())
    }

    /// Puts a container's header before the values of its members.
    fn close(&mut self, kind: u8, start: usize, first: usize) {
        let (members, header) = (&self.members[first..], &mut self.header);
        let (size, is_large) = (self.value.len() - start, members.len() > 255);
        let id_width = width(members.iter().map(|member| member.id).max().unwrap_or(0));
        let info = match kind {
            OBJECT => usize::from(is_large) << 4 | (id_width - 1) << 2,
            _ => usize::from(is_large) << 2,
        };
        header.clear();
        header.push(((info | (width(size) - 1)) as u8) << 2 | kind);
        write_integers(header, [members.len()], if is_large { 4 } else { 1 });
        if kind == OBJECT {
            write_integers(header, members.iter().map(|member| member.id), id_width);
        }
        let offsets = members.iter().map(|member| member.offset).chain([size]);
        write_integers(header, offsets, width(size));
        self.value.extend_from_slice(header);
        self.value[start..].rotate_right(header.len());
        self.members.truncate(first);
    }

    fn write_metadata(&mut self) -> Result<()> {
        let size: usize = self.keys.iter().map(|key| key.len()).sum();
        check_size(size)?;
        let width = width(size.max(self.keys.len()));
        let ends = self.keys.iter().scan(0, |end, key| {
            *end += key.len();
            Some(*end)
        });
        self.metadata.clear();
        self.metadata.push(VERSION | (width as u8 - 1) << 6);
        write_integers(&mut self.metadata, [self.keys.len(), 0].into_iter().chain(ends), width);
        self.keys.iter().for_each(|key| self.metadata.extend_from_slice(key));
        Ok(())
    }
}

fn write_scalar(out: &mut Vec<u8>, scalar: Scalar) {
    use primitive::*;
    let mut write = |id: u8, parts: &[&[u8]]| {
        out.push(id << 2);
        parts.iter().for_each(|part| out.extend_from_slice(part));
    };
    match scalar {
        Scalar::Null => write(NULL, &[]),
        Scalar::Boolean(flag) => write(if flag { TRUE } else { FALSE }, &[]),
        Scalar::Long(number) => {
            let fits = |(_, width): &(u8, usize)| matches!(number >> (8 * width - 1), 0 | -1);
            let (id, width) =
                [(INT8, 1), (INT16, 2), (INT32, 4)].into_iter().find(fits).unwrap_or((INT64, 8));
            write(id, &[&number.to_le_bytes()[..width]])
        }
        // Java writes every NaN alike.
        Scalar::Float(number) if number.is_nan() => write(FLOAT, &[&f32::NAN.to_le_bytes()]),
        Scalar::Double(number) if number.is_nan() => write(DOUBLE, &[&f64::NAN.to_le_bytes()]),
        Scalar::Float(number) => write(FLOAT, &[&number.to_le_bytes()]),
        Scalar::Double(number) => write(DOUBLE, &[&number.to_le_bytes()]),
        Scalar::Decimal { unscaled, scale } => {
            let (id, width) = match digits(unscaled).max(scale) {
                ..=9 => (DECIMAL4, 4),
                10..=18 => (DECIMAL8, 8),
                _ => (DECIMAL16, 16),
            };
            write(id, &[&[scale], &unscaled.to_le_bytes()[..width]])
        }
        Scalar::Date(days) => write(DATE, &[&days.to_le_bytes()]),
        Scalar::Timestamp(micros) => write(TIMESTAMP, &[&micros.to_le_bytes()]),
        Scalar::TimestampNtz(micros) => write(TIMESTAMP_NTZ, &[&micros.to_le_bytes()]),
        Scalar::Binary(bytes) => write(BINARY, &[&(bytes.len() as u32).to_le_bytes(), bytes]),
        Scalar::Uuid(bytes) => write(UUID, &[bytes]),
        Scalar::String(bytes) => {
            let text = String::from_utf8_lossy(bytes);
            if text.len() > LONGEST_SHORT_STRING {
                write(STRING, &[&(text.len() as u32).to_le_bytes(), text.as_bytes()])
            } else {
                out.push((text.len() as u8) << 2 | SHORT_STRING);
                out.extend_from_slice(text.as_bytes());
            }
        }
    }
}

fn write_integers(out: &mut Vec<u8>, values: impl IntoIterator<Item = usize>, width: usize) {
    for value in values {
        let end = out.len() + width;
        out.extend_from_slice(&(value as u32).to_le_bytes());
        out.truncate(end);
    }
}

/// In bytes.
fn width(value: usize) -> usize {
    value.max(1).ilog2() as usize / 8 + 1
}

fn check_size(bytes: usize) -> Result<()> {
    if bytes <= VARIANT_BYTES {
        return Ok(());
    }
    let most = VARIANT_BYTES >> 20;
    Err(Fault::Unreadable(format!("a variant is over {most} MiB. Read only some of its fields"))
        .into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::variant::encoding::Encoded;

    /// The keys `b` and `a`.
    const METADATA: &[u8] = &[1, 2, 0, 1, 2, b'b', b'a'];
    /// `{"a": [7, "x"], "b": null}`, with the value of `b` first.
    const VALUE: &[u8] = &[2, 2, 1, 0, 1, 0, 10, 0, 3, 2, 0, 2, 4, 12, 7, 5, b'x'];

    fn rebuilt(value: &[u8], metadata: &[u8]) -> Result<(Vec<u8>, Vec<u8>)> {
        let mut builder = Builder::default();
        let (value, metadata) = builder.build(Value::Encoded(Encoded::new(value, metadata)?))?;
        Ok((value.to_vec(), metadata.to_vec()))
    }

    #[test]
    fn keys_get_ids_in_the_order_in_which_they_are_met() {
        let (value, metadata) = rebuilt(VALUE, METADATA).unwrap();
        assert_eq!(metadata, [1, 2, 0, 1, 2, b'a', b'b']);
        assert_eq!(value, [2, 2, 0, 1, 0, 9, 10, 3, 2, 0, 2, 4, 12, 7, 5, b'x', 0]);
    }

    #[test]
    fn a_mutated_variant_is_refused_or_rebuilt_to_one_that_is_sound() {
        let (mut random, mut sound) = (fastrand::Rng::with_seed(21), 0);
        for _ in 0..20_000 {
            let mut bytes = [METADATA, VALUE].concat();
            for _ in 0..random.usize(1..4) {
                let (at, most) = (random.usize(..bytes.len()), [4, 20, 255][random.usize(..3)]);
                bytes[at] = random.u8(..=most);
            }
            let (metadata, value) = bytes.split_at(METADATA.len());
            if let Ok((value, metadata)) = rebuilt(value, metadata) {
                assert!(rebuilt(&value, &metadata).is_ok());
                sound += 1;
            }
        }
        assert!((1000..19_000).contains(&sound));
    }

    #[test]
    fn depth_is_bounded() {
        let nested = |depth| [[3, 1, 0, 0].repeat(depth), vec![0]].concat();
        assert!(rebuilt(&nested(VARIANT_DEPTH), METADATA).is_ok());
        let error = rebuilt(&nested(100_000), METADATA).unwrap_err();
        assert!(error.to_string().contains("levels deep"));
    }
}
