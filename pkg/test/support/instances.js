// Watches every instance of the core, so that tests can weigh its memory and make it trap.
const memories = [];

export const faults = { trap: false };

WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, args) {
    const { exports } = new Instance(...args);
    memories.push(new WeakRef(exports.memory));
    // A pointer beyond the end of memory is a real trap, from inside the module.
    const engine_start = (engine, ...rest) => exports.engine_start(faults.trap ? -64 : engine, ...rest);
    return { exports: { ...exports, engine_start } };
  },
});

export const wasmBytes = () => memories.reduce((sum, memory) => sum + (memory.deref()?.buffer.byteLength ?? 0), 0);
