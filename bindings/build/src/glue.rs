//! `glue INPUT.wasm OUTPUT.wasm OUTPUT.ts` does the work of the wasm-bindgen command, at the version in Cargo.lock.

use std::error::Error;
use std::{env, fs};

use wasm_bindgen_cli_support::Bindgen;

/// These functions only ever panic. Their names read like `core[hash]::panicking::panic`.
const PANICS: [&str; 9] = [
    "]::panicking::panic",
    "]::option::unwrap_failed",
    "]::option::expect_failed",
    "]::result::unwrap_failed",
    "]::cell::panic_already",
    "]::slice::index::slice_index_fail",
    "]::str::slice_error_fail",
    "]::raw_vec::handle_error",
    "]::alloc::handle_alloc_error",
];
/// serde_json decides at run time whether to parse a number with single precision, which nothing in the module has.
const SINGLE_PRECISION: [&str; 2] = ["]::lexical::", "::<f32>"];
/// It also holds these powers of five, which take 4 kB gzipped. A double has at most 769 digits that count and is 0
/// below 1e-350, so no number calls for a power above the 1,119th.
const UNUSED_POWERS: [usize; 3] = [2_048, 4_096, 8_192];

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [input, wasm, glue] = arguments.as_slice() else {
        return Err("usage: glue INPUT.wasm OUTPUT.wasm OUTPUT.ts".into());
    };
    let mut bindgen = Bindgen::new();
    let mut output = bindgen.input_path(input).no_modules(true)?.omit_default_module_path(true).generate_output()?;
    // The module has no panic hook, so a panic's message reaches nobody. Once a panic traps at once, wasm-opt can drop
    // the code that prepares those messages, which is about 6 kB gzipped.
    for function in output.wasm_mut().funcs.iter_mut() {
        let name = function.name.as_deref().unwrap_or_default();
        if PANICS.iter().any(|panic| name.contains(panic)) || SINGLE_PRECISION.iter().all(|part| name.contains(part)) {
            let mut body = function.kind.unwrap_local_mut().builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
        }
    }
    let mut module = output.wasm_mut().emit_wasm();
    for power in UNUSED_POWERS.map(power_of_five) {
        if let Some(at) = module.windows(power.len()).position(|bytes| bytes == power) {
            module[at..at + power.len()].fill(0);
        }
    }
    fs::write(wasm, module)?;
    // Inside a function the glue's state belongs to one instance, so an instance can be replaced or collected.
    let script = output.js();
    let source = format!(
        "// @ts-nocheck\n\
         export function instantiate(module: WebAssembly.Module): unknown {{\n\
         {script}\n\
         wasm_bindgen.initSync({{ module }});\n\
         return wasm_bindgen;\n\
         }}\n"
    );
    Ok(fs::write(glue, source)?)
}

/// The bytes of the number, the lowest first.
fn power_of_five(exponent: usize) -> Vec<u8> {
    let mut bytes = vec![1];
    for _ in 0..exponent {
        let mut carry = 0;
        for byte in &mut bytes {
            [*byte, carry] = (u16::from(*byte) * 5 + u16::from(carry)).to_le_bytes();
        }
        bytes.extend((carry > 0).then_some(carry));
    }
    bytes
}
