//! The fixtures that Rust, Python and Node share.

use std::fs;
use std::path::Path;

use ebbline::plan_compaction;
use serde_json::{Value, from_value};

#[test]
fn plans_are_byte_for_byte_those_of_the_fixtures() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/plans");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let inputs: Vec<_> = paths.filter(|path| !path.to_string_lossy().ends_with(".plan.json")).collect();
    assert!(!inputs.is_empty());
    for input in inputs {
        let mut given: Value = serde_json::from_slice(&fs::read(&input).unwrap()).unwrap();
        let history = from_value(given["history"].take()).unwrap();
        let cache_state: Option<_> = from_value(given["cache_state"].take()).unwrap();
        let plan = plan_compaction(&history, cache_state.as_ref(), given["now"].as_i64().unwrap()).unwrap();
        let (plan, path) = (serde_json::to_string(&plan).unwrap() + "\n", input.with_extension("plan.json"));
        if std::env::var_os("EBBLINE_WRITE_PLANS").is_some() {
            fs::write(&path, &plan).unwrap();
        }
        assert_eq!(plan, fs::read_to_string(&path).unwrap(), "if {path:?} is meant to change, run `make plans`");
    }
}
