// The module is optimised for size, so it has many tiny functions. Node 22 inlines them only in a module that declares
// a garbage-collected type, and Node 20 refuses such a module. So an unused type is added where that is allowed.

/** The magic number, the version, and the id of the first section, which lists the types. */
const PREAMBLE_BYTES = 9;
const EMPTY_STRUCT = [0x5f, 0];

/** The same module, in the form that this runtime makes the quickest code of. */
export function inlinable(module: Uint8Array<ArrayBuffer>): Uint8Array<ArrayBuffer> {
  const withTypes = (count: number, types: Iterable<number>, rest: Uint8Array) => {
    const section = [...leb128(count + 1), ...types, ...EMPTY_STRUCT];
    const start = Uint8Array.of(...module.subarray(0, PREAMBLE_BYTES), ...leb128(section.length), ...section);
    return Buffer.concat([start, rest]);
  };
  if (!WebAssembly.validate(withTypes(0, [], new Uint8Array()))) return module;
  const [size, start] = numberAt(module, PREAMBLE_BYTES);
  const [count, firstType] = numberAt(module, start);
  return withTypes(count, module.subarray(firstType, start + size), module.subarray(start + size));
}

function leb128(value: number): number[] {
  return value < 0x80 ? [value] : [0x80 | (value & 0x7f), ...leb128(value >> 7)];
}

/** An LEB128 number, and where it ends. */
function numberAt(bytes: Uint8Array, at: number): [number, number] {
  const byte = bytes[at] as number;
  const [higher, end] = byte < 0x80 ? [0, at + 1] : numberAt(bytes, at + 1);
  return [(higher << 7) | (byte & 0x7f), end];
}
