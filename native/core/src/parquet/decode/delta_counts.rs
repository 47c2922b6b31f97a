//! The delta encodings of bytes begin with runs of lengths, and the `parquet` crate allocates for
//! whatever count such a run claims.

use crate::parquet::thrift::Reader;

/// Whether the first `runs` runs of DELTA_BINARY_PACKED have at most `most` values each.
pub fn are_within(bytes: &[u8], runs: usize, most: usize) -> bool {
    (0..runs).try_fold(0, |start, _| end_of_run(bytes, start, most as u64)).is_some()
}

fn end_of_run(bytes: &[u8], start: usize, most: u64) -> Option<usize> {
    let mut reader = Reader::at(bytes, start);
    let [block, miniblocks, count, _first] = [(); 4].map(|()| reader.varint().ok());
    let miniblock = block?.checked_div(miniblocks?).filter(|values| *values > 0)?;
    let mut left = count.filter(|count| *count <= most)?.saturating_sub(1);
    while left > 0 {
        let _least_delta = reader.varint().ok()?;
        let widths = bytes.get(reader.position()..)?.get(..miniblocks? as usize)?;
        let mut end = reader.position() + widths.len();
        for width in widths.iter().take(left.div_ceil(miniblock) as usize) {
            end = end.checked_add((miniblock.checked_mul((*width).into())? / 8) as usize)?;
            left = left.saturating_sub(miniblock);
        }
        reader = Reader::at(bytes, end);
    }
    Some(reader.position())
}
