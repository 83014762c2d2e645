//! [`ebbline::wire`] for JavaScript: text in, text out.

use ebbline::wire;
use wasm_bindgen::prelude::wasm_bindgen;

/// One session.
#[wasm_bindgen]
pub struct Engine(wire::Engine);

#[wasm_bindgen]
impl Engine {
    /// Throws the JSON of an error if the options cannot be used.
    #[wasm_bindgen(constructor)]
    pub fn new(options: &str) -> Result<Engine, String> {
        wire::Engine::new(options).map(Self)
    }

    /// Begins a command.
    pub fn start(&mut self, frame: &str) -> String {
        self.0.start(frame)
    }

    /// Goes on with the outcome of an effect.
    pub fn resume(&mut self, frame: &str) -> String {
        self.0.resume(frame)
    }
}

/// Calls a pure function.
#[wasm_bindgen]
pub fn call(frame: &str) -> String {
    wire::call(frame)
}
