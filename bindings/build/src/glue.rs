//! `glue INPUT.wasm OUTPUT.wasm OUTPUT.ts` does the work of the wasm-bindgen command, at the version in Cargo.lock.

use std::error::Error;
use std::{env, fs};

use walrus::ir::Value;
use walrus::{ConstExpr, DataKind};
use wasm_bindgen_cli_support::Bindgen;

/// Functions that only ever panic. Their messages reach nobody, since the module has no panic hook.
/// A name reads `core[hash]::panicking::panic`.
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

/// Zeroes the places in the source that those messages would name, and with them the paths of whoever built it.
/// A place is four words: the address and length of a file's name, a line and a column.
fn erase_locations(data: &mut [u8], start: usize) {
    let words: Vec<_> = data.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word) as usize).collect();
    let place = |(number, place): (usize, &[usize])| {
        let name = place[0].checked_sub(start).map(|at| at..at + place[1])?;
        let is_source = data.get(name.start..name.end + 1)?.ends_with(b".rs\0");
        is_source.then_some([4 * number..4 * (number + 4), name])
    };
    for range in words.windows(4).enumerate().filter_map(place).flatten().collect::<Vec<_>>() {
        data[range].fill(0);
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [input, wasm, glue] = arguments.as_slice() else {
        return Err("usage: glue INPUT.wasm OUTPUT.wasm OUTPUT.ts".into());
    };
    let mut bindgen = Bindgen::new();
    let mut output = bindgen.input_path(input).no_modules(true)?.omit_default_module_path(true).generate_output()?;
    // Once they trap at once, wasm-opt can drop the code that prepares those messages.
    for function in output.wasm_mut().funcs.iter_mut() {
        if function.name.as_ref().is_some_and(|name| PANICS.iter().any(|panic| name.contains(panic))) {
            let mut body = function.kind.unwrap_local_mut().builder_mut().func_body();
            body.instrs_mut().clear();
            body.unreachable();
        }
    }
    // The constants are the first segment.
    let constants = output.wasm_mut().data.iter().next().ok_or("the module has no data")?.id();
    let constants = output.wasm_mut().data.get_mut(constants);
    let DataKind::Active { offset: ConstExpr::Value(Value::I32(start)), .. } = constants.kind else {
        return Err("the module's data has no fixed address".into());
    };
    erase_locations(&mut constants.value, start as usize);
    fs::write(wasm, output.wasm_mut().emit_wasm())?;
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
