//! The pages of one column chunk. They are fetched as they are needed, so memory does not grow
//! with the row group, and a page that is passed over costs only its header.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;

use super::chunk::Chunk;
use super::codec::{Codec, TRUSTED_RATIO};
use super::data_page::{DataPage, LevelBytes, split_off, v1_levels};
use super::encryption::{ChunkCipher, LENGTH_BYTES, Module, module_bytes};
use super::offset_index::{OffsetIndex, PageLocation};
use super::page_header::{PageHeader, PageKind};
use super::thrift::{Malformed, Reader};
use crate::base::error::{Error, Fault, Result};
use crate::base::limits;
use crate::base::memory::{Purpose, Reservation};
use crate::base::metrics::Metric;
use crate::format::Context;
use crate::storage::Source;

/// Holds a header unless it has long statistics.
const HEADER_BYTES: u64 = 256;
/// Pages smaller than `SMALL_PAGE_BYTES` are fetched `WINDOW_BYTES` at a time.
const SMALL_PAGE_BYTES: usize = 8 << 10;
const WINDOW_BYTES: u64 = 64 << 10;

pub struct Pages {
    source: Arc<dyn Source>,
    context: Arc<Context>,
    codec: Codec,
    cipher: Option<ChunkCipher>,
    /// Of the next data page whose header is read, among the chunk's.
    ordinal: usize,
    /// The next header, or the body of `peeked`.
    position: u64,
    /// Only limits reading ahead. Old parquet-mr understated it (PARQUET-816), so the chunk really
    /// ends when its values run out.
    stated_end: u64,
    values: u64,
    values_left: u64,
    window: (u64, Buffer),
    peeked: Option<PageHeader>,
    /// Still compressed, because no page that is read may need it.
    dictionary: Option<(PageHeader, Buffer)>,
    start: u64,
    pub is_all_dictionary: bool,
    /// Read at the first jump, from `unread_index`.
    index: Arc<[PageLocation]>,
    unread_index: Option<Arc<OffsetIndex>>,
    /// Shrinks to nothing at a jump, and grows again with each page that is read in turn.
    read_ahead: u64,
    /// The last data page that was read: where its body starts, its header and its ordinal.
    last: Option<(u64, PageHeader, usize)>,
    /// For all that the column's reader holds.
    reservation: Reservation,
}

impl Pages {
    pub fn new(
        source: Arc<dyn Source>,
        chunk: &Chunk,
        index: Option<Arc<OffsetIndex>>,
        context: Arc<Context>,
    ) -> Result<Self> {
        Ok(Self {
            last: None,
            reservation: context.memory.overdraw(Purpose::Pages, 0),
            source,
            context,
            codec: Codec::from_id(chunk.codec)?,
            cipher: chunk.cipher.clone(),
            ordinal: 0,
            position: chunk.start(),
            stated_end: chunk.bytes().end,
            values: chunk.values,
            values_left: chunk.values,
            window: (0, Buffer::default()),
            peeked: None,
            dictionary: None,
            start: chunk.start(),
            is_all_dictionary: chunk.is_all_dictionary(),
            index: Arc::default(),
            unread_index: index,
            read_ahead: WINDOW_BYTES,
        })
    }

    /// The header of the next data page.
    pub fn peek(&mut self) -> Result<Option<PageHeader>> {
        // After a jump the count of values is lost, but the index knows the end.
        let end = self.index.last().map_or(u64::MAX, |last| last.bytes.end);
        while self.peeked.is_none() && self.values_left > 0 && self.position < end {
            let header = self.read_header()?;
            match header.kind {
                PageKind::Dictionary => self.dictionary = Some((header, self.read_body(&header)?)),
                PageKind::Other => self.position += header.compressed_bytes as u64,
                PageKind::DataV1 { .. } | PageKind::DataV2 { .. } => {
                    let excess =
                        || Error::corrupt("a column's pages have more values than its footer says");
                    self.values_left =
                        self.values_left.checked_sub(header.values as u64).ok_or_else(excess)?;
                    self.peeked = Some(header);
                    self.ordinal += 1;
                }
            }
        }
        Ok(self.peeked)
    }

    /// Passes over the page that was peeked.
    pub fn skip(&mut self) {
        self.position += self.peeked.take().map_or(0, |header| header.compressed_bytes as u64);
        self.context.metrics.add(Metric::PagesPassedOver, 1);
    }

    /// Goes straight to the page that holds row `target`, if there is an offset index and that page
    /// starts after row `current`. Returns the rows that the index gives for the page.
    pub fn jump(&mut self, current: usize, target: usize) -> Result<Option<Range<usize>>> {
        if let Some(index) = self.unread_index.take() {
            self.index = index.read(self.source.as_ref())?.unwrap_or_default();
        }
        let pages_from = |row| self.index.partition_point(|page| page.rows.start <= row);
        let (opened, reached) = (pages_from(current), pages_from(target));
        if reached == opened {
            return Ok(None);
        }
        let passed = self.index[..reached - 1]
            .iter()
            .rev()
            .take_while(|page| page.bytes.end > self.position);
        self.context.metrics.add(Metric::PagesPassedOver, passed.count() as u64);
        let PageLocation { bytes, rows } = self.index[reached - 1].clone();
        (self.position, self.peeked, self.read_ahead) = (bytes.start, None, 0);
        self.ordinal = reached - 1;
        // The page may have been peeked and counted already.
        self.values_left = self.values;
        let len = bytes.end - bytes.start;
        if (self.held_from(bytes.start).len() as u64) < len && !self.context.memory.is_large(len) {
            self.fetch(bytes.clone(), 0)?;
        }
        match self.peek()? {
            Some(header) if self.position + header.compressed_bytes as u64 == bytes.end => {
                Ok(Some(rows))
            }
            _ => Err(wrong_index()),
        }
    }

    /// The next data page of a column whose levels have these widths in bits.
    pub fn next(&mut self, repetition_bits: u8, definition_bits: u8) -> Result<Option<DataPage>> {
        let Some(header) = self.peek()? else { return Ok(None) };
        (self.peeked, self.last) = (None, Some((self.position, header, self.ordinal - 1)));
        let mut bytes = self.read_body(&header)?;
        let (repetitions, definitions) = match header.kind {
            PageKind::DataV1 { repetition_encoding, definition_encoding } => {
                bytes = self.decompress(bytes, header.decompressed_bytes)?;
                let mut levels =
                    |encoding, bits| v1_levels(&mut bytes, encoding, bits, header.values);
                (
                    levels(repetition_encoding, repetition_bits)?,
                    levels(definition_encoding, definition_bits)?,
                )
            }
            PageKind::DataV2 { repetition_bytes, definition_bytes, is_compressed } => {
                let repetitions = LevelBytes::Hybrid(split_off(&mut bytes, repetition_bytes)?);
                let definitions = LevelBytes::Hybrid(split_off(&mut bytes, definition_bytes)?);
                if is_compressed {
                    let level_bytes = repetition_bytes + definition_bytes;
                    let len = header.decompressed_bytes.saturating_sub(level_bytes);
                    bytes = self.decompress(bytes, len)?;
                }
                (repetitions, definitions)
            }
            PageKind::Dictionary | PageKind::Other => return Err(Error::bug("not a data page")),
        };
        let (levels, encoding) = (header.values, header.encoding);
        let size = bytes.len() + repetitions.len() + definitions.len();
        Ok(Some(DataPage { size, levels, repetitions, definitions, encoding, values: bytes }))
    }

    /// Reserves the bytes that the column's reader holds, in place of those before.
    pub fn hold(&mut self, bytes: usize) {
        self.reservation.resize(self.with_own(bytes));
    }

    /// The same for bytes that it wants to keep until its next batch. False if it must let them go.
    pub fn try_keep(&mut self, bytes: usize) -> Result<bool> {
        self.reservation.try_keep_pages(self.with_own(bytes), self.source.prefetch().is_some())
    }

    /// Holds nothing from now on. If the last page `is_unfinished`, it is also the next.
    pub fn let_go(&mut self, is_unfinished: bool) {
        if is_unfinished && let Some((body, header, ordinal)) = self.last {
            (self.position, self.peeked, self.ordinal) = (body, Some(header), ordinal + 1);
            self.context.metrics.add(Metric::PagesLetGo, 1);
        }
        (self.window, self.dictionary, self.read_ahead) = ((0, Buffer::default()), None, 0);
        self.reservation.resize(0);
    }

    fn with_own(&self, bytes: usize) -> u64 {
        let dictionary = self.dictionary.as_ref().map_or(0, |(_, body)| body.len());
        let index = self
            .unread_index
            .as_ref()
            .map_or(size_of_val(&*self.index), |index| index.held_bytes());
        (bytes + self.window.1.len() + dictionary + index) as u64
    }

    /// Fetches the dictionary if it was jumped over or nothing has been read yet.
    pub fn has_dictionary(&mut self) -> Result<bool> {
        if self.dictionary.is_none() {
            let resumed = (self.position, self.window.clone());
            self.position = self.start;
            let header = self.read_header()?;
            if header.kind == PageKind::Dictionary {
                self.dictionary = Some((header, self.read_body(&header)?));
            }
            if resumed.0 != self.start || self.dictionary.is_none() {
                (self.position, self.window) = resumed;
            }
        }
        Ok(self.dictionary.is_some())
    }

    /// The dictionary's plain values and their count.
    pub fn take_dictionary(&mut self) -> Result<(Buffer, usize)> {
        self.has_dictionary()?;
        let missing = || Error::corrupt("a page refers to a dictionary that is missing");
        let (header, body) = self.dictionary.take().ok_or_else(missing)?;
        Ok((self.decompress(body, header.decompressed_bytes)?, header.values))
    }

    fn decompress(&mut self, body: Buffer, len: usize) -> Result<Buffer> {
        if self.codec.prove_if_vast(&body, len)? {
            self.reservation.resize_or_wait(
                self.reservation.bytes() + (len - body.len() * TRUSTED_RATIO) as u64,
            )?;
        }
        self.context.metrics.add(Metric::PagesDecompressed, 1);
        self.codec.decompress(body, len)
    }

    fn read_header(&mut self) -> Result<PageHeader> {
        match self.cipher.clone() {
            Some(cipher) => self.read_encrypted_header(&cipher),
            None => self.read_plain_header(),
        }
    }

    fn read_encrypted_header(&mut self, cipher: &ChunkCipher) -> Result<PageHeader> {
        let start = self.position;
        let len = module_bytes(self.ahead(LENGTH_BYTES)?)
            .filter(|len| *len as u64 <= limits::PAGE_HEADER_BYTES);
        let (len, ordinal) = (len.ok_or(Fault::Tampered)?, self.ordinal);
        let is_first = start == self.start;
        let module = self.ahead(len)?;
        // Footers are not to be relied on for whether a dictionary comes first.
        let header = match is_first {
            true => cipher
                .decrypt(Module::DictionaryPageHeader, module)
                .or_else(|_| cipher.decrypt(Module::DataPageHeader(0), module)),
            false => cipher.decrypt(Module::DataPageHeader(ordinal), module),
        }?;
        self.position += len as u64;
        PageHeader::parse(&mut Reader::at(&header, 0))
            .map_err(|how| Error::corrupt(format!("the page header at {start} {how}")))
    }

    /// The next bytes of an encrypted chunk.
    fn ahead(&mut self, len: usize) -> Result<&[u8]> {
        let needed = self.position..self.position + len as u64;
        if needed.end > self.source.size() {
            return Err(Fault::Tampered.into());
        }
        if self.held_from(needed.start).len() < len {
            self.fetch(needed, self.position + HEADER_BYTES)?;
        }
        Ok(&self.held_from(self.position)[..len])
    }

    fn read_plain_header(&mut self) -> Result<PageHeader> {
        let stated_left = self.stated_end.saturating_sub(self.position);
        // A small chunk comes in one piece.
        let mut len =
            if (1..=self.read_ahead).contains(&stated_left) { stated_left } else { HEADER_BYTES };
        loop {
            let held = self.held_from(self.position);
            let mut reader = Reader::at(held, 0);
            match PageHeader::parse(&mut reader) {
                Ok(header) => {
                    self.position += reader.position() as u64;
                    return Ok(header);
                }
                Err(Malformed::Truncated)
                    if self.position + (held.len() as u64) < self.source.size()
                        && (held.len() as u64) < limits::PAGE_HEADER_BYTES =>
                {
                    len = len.max(held.len() as u64 * 8).min(limits::PAGE_HEADER_BYTES);
                    let needed = self.position..self.position + held.len() as u64 + 1;
                    self.fetch(needed, self.position + len)?;
                }
                Err(how) => {
                    return Err(Error::corrupt(format!(
                        "the page header at {} {how}",
                        self.position
                    )));
                }
            }
        }
    }

    fn read_body(&mut self, header: &PageHeader) -> Result<Buffer> {
        let len = header.compressed_bytes;
        let (start, end) = (self.position, self.position + len as u64);
        if end > self.source.size() {
            return Err(Error::corrupt(format!(
                "the page at {start} runs past the end of the file"
            )));
        }
        let expanded = if self.codec == Codec::None {
            0
        } else {
            header.decompressed_bytes.min(len * TRUSTED_RATIO)
        };
        if self.context.memory.is_large((len + expanded) as u64) {
            self.reservation.resize_or_wait(self.reservation.bytes() + (len + expanded) as u64)?;
        }
        if self.held_from(start).len() < len {
            let ahead = HEADER_BYTES + if len < SMALL_PAGE_BYTES { self.read_ahead } else { 0 };
            self.fetch(start..end, (end + ahead).min(self.stated_end))?;
        }
        let body = self.window.1.slice_with_length((start - self.window.0) as usize, len);
        if len as u64 > WINDOW_BYTES {
            // So that the compressed bytes go as soon as the page is decompressed.
            self.window = (end, Buffer::from(self.held_from(end)));
        }
        self.position = end;
        self.read_ahead = (self.read_ahead + len as u64).min(WINDOW_BYTES);
        if self.context.plan.dialect.parquet_settings().verify_page_checksums
            && header.checksum.is_some_and(|expected| crc32fast::hash(&body) != expected)
        {
            return Err(Error::corrupt(format!("the page at {start} does not match its checksum")));
        }
        let Some(cipher) = &self.cipher else { return Ok(body) };
        let page = Module::DataPage(self.ordinal.saturating_sub(1));
        match header.kind {
            PageKind::Dictionary => cipher.decrypt(Module::DictionaryPage, &body),
            // parquet-java leaves the levels plain, and other writers do not.
            PageKind::DataV2 { repetition_bytes, definition_bytes, .. } => {
                match body.split_at_checked(repetition_bytes + definition_bytes) {
                    Some((levels, values)) if module_bytes(values) == Some(values.len()) => {
                        Ok(Buffer::from_vec([levels, &cipher.decrypt(page, values)?].concat()))
                    }
                    _ => cipher.decrypt(page, &body),
                }
            }
            _ => cipher.decrypt(page, &body),
        }
    }

    /// The bytes from `position` on that are already in memory.
    fn held_from(&self, position: u64) -> &[u8] {
        let (start, bytes) = &self.window;
        position.checked_sub(*start).and_then(|skip| bytes.get(skip as usize..)).unwrap_or(&[])
    }

    fn fetch(&mut self, needed: Range<u64>, wanted_end: u64) -> Result<()> {
        let wanted_end = wanted_end.min(self.source.size());
        self.window = (needed.start, self.source.read_on(needed, wanted_end)?);
        Ok(())
    }
}

/// The row group is then read on without its indexes.
pub fn wrong_index() -> Error {
    Error::corrupt("an offset index does not match its page")
}
