// Reads what wire.py packs.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** `packed` is a DataView from the kernel, or base64 text in an exported file. */
async function unpack(packed) {
  const bytes =
    typeof packed === "string" ? Uint8Array.from(atob(packed), (c) => c.charCodeAt(0)) : packed;
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(inflated).arrayBuffer();
  const arraysStart = 4 + new DataView(buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(buffer.slice(4, arraysStart)), (_, value) => {
    if (value?.$number) return Number(value.$number);
    if (!value?.$array) return value;
    const [type, offset, length] = value.$array;
    // A copy, because a typed array must start on a multiple of its element's size.
    return new ARRAY_TYPES[type](buffer.slice(arraysStart + offset, arraysStart + offset + length));
  });
}
