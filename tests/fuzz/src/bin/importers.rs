//! A transcript or a log, as `replay` and `inspect` take it.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| ebbline_fuzz::mutate(
    data, size, max_size, seed
));

fuzz_target!(|input: &str| {
    for call in [r#"{"replay":{"window":8000}}"#, r#"{"inspect":{}}"#] {
        ebbline::wire::call(&format!("{call}\n{input}"));
    }
});
