//! Any bytes as a Parquet file: its footer, indexes, blooms, page headers, Snappy and encodings.

#![no_main]

#[path = "../../core/tests/scan/untrusted.rs"]
mod untrusted;

libfuzzer_sys::fuzz_target!(
    // The fuzzer's own hook would abort at a panic of the `parquet` crate that the scan catches.
    init: drop(std::panic::take_hook()),
    |bytes: &[u8]| {
        thread_local!(static FILE: tempfile::NamedTempFile = tempfile::NamedTempFile::new().unwrap());
        FILE.with(|file| {
            std::fs::write(file.path(), bytes).unwrap();
            if let Some(schema) = untrusted::schema_of(file.path()) {
                untrusted::read_every_way(file.path(), &schema);
            }
        });
    }
);
