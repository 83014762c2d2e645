//! This crate exports replay, the relay and the stateless planner to JavaScript. Few programs need them, so they load
//! on demand.

use wasm_bindgen::prelude::wasm_bindgen;

/// This allocator is smaller and quicker than the default one.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

/// Calls one of the functions that need no session.
#[wasm_bindgen]
pub fn call(frame: &str) -> String {
    ebbline::wire::call_without_session(frame)
}
