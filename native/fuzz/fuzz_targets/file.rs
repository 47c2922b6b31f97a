//! Any bytes as a file, of ORC if they start as one: its footer, indexes, blooms, codecs and encodings.

#![no_main]

#[path = "../../core/tests/scan/untrusted.rs"]
mod untrusted;

libfuzzer_sys::fuzz_target!(
    // The fuzzer's own hook would abort at a panic of the `parquet` crate that the scan catches.
    init: drop(std::panic::take_hook()),
    |bytes: &[u8]| {
        thread_local!(static DIRECTORY: tempfile::TempDir = tempfile::tempdir().unwrap());
        DIRECTORY.with(|directory| {
            let path = directory.path().join(if bytes.starts_with(b"ORC") { "file.orc" } else { "file" });
            std::fs::write(&path, bytes).unwrap();
            if let Some(schema) = untrusted::schema_of(&path) {
                untrusted::read_every_way(&path, &schema);
            }
        });
    }
);
