//! `ebbline._native`: the calls of [`ebbline::wire`], text in and text out. They run without the GIL.

/// The native half of the `ebbline` package.
#[pyo3::pymodule(name = "_native")]
mod native {
    use ebbline::wire;
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;
    use std::sync::{Mutex, PoisonError};

    /// One session's state machine.
    #[pyclass(frozen)]
    struct Engine(Mutex<wire::Engine>);

    impl Engine {
        fn step(&self, py: Python<'_>, step: impl FnOnce(&mut wire::Engine) -> String + Send) -> String {
            py.detach(|| step(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
        }
    }

    #[pymethods]
    impl Engine {
        #[new]
        fn new(options: &str) -> PyResult<Self> {
            wire::Engine::new(options).map(|engine| Self(Mutex::new(engine))).map_err(PyValueError::new_err)
        }

        fn start(&self, py: Python<'_>, frame: &str) -> String {
            self.step(py, |engine| engine.start(frame))
        }

        fn resume(&self, py: Python<'_>, frame: &str) -> String {
            self.step(py, |engine| engine.resume(frame))
        }
    }

    #[pyfunction]
    fn call(py: Python<'_>, frame: &str) -> String {
        py.detach(|| wire::call(frame))
    }
}
