// Loads a trace in Perfetto's trace processor, and prints the rows of a query of one text column.
// Usage: node perfetto.js FOLDER TRACE QUERY, where FOLDER holds the engine of Perfetto's web UI.
const fs = require("fs");
const vm = require("vm");
const [folder, trace, query] = process.argv.slice(2);

// The little of protobuf that trace_processor.proto needs here.
const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);
const number = (tag, value) => Buffer.from([...varint(8 * tag), ...varint(value)]);
const bytes = (tag, data) => Buffer.concat([Buffer.from([...varint(8 * tag + 2), ...varint(data.length)]), data]);
function fields(data, wanted) {
  const found = [];
  let at = 0;
  const next = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (data[at] & 127) * scale;
      if (data[at++] < 128) return value;
    }
  };
  while (at < data.length) {
    const key = next();
    const length = { 0: () => next() * 0, 1: () => 8, 2: next, 5: () => 4 }[key % 8]();
    if (key === 8 * wanted + 2) found.push(data.subarray(at, at + length));
    at += length;
  }
  return found;
}

// The engine is written for a web worker.
const worker = {
  WorkerGlobalScope: {}, location: { href: "file:///engine_bundle.js" }, navigator: { languages: ["en"] },
  console, performance, setTimeout, TextDecoder, TextEncoder, crypto: require("crypto").webcrypto,
  XMLHttpRequest: class {
    open(_, name) { this.name = name; }
    send() { this.response = new Uint8Array(fs.readFileSync(`${folder}/${this.name}`)).buffer; }
  },
};
worker.self = worker;
vm.runInNewContext(fs.readFileSync(`${folder}/engine_bundle.js`, "utf8"), worker);
const replies = [];
const port = { postMessage: (reply) => replies.push(Buffer.from(reply)) };
worker.onmessage({ data: port });

setTimeout(() => {
  const Bytes = vm.runInNewContext("Uint8Array", worker);
  let sequence = 0;
  const call = (method, argument, resultTag, errorTag) => {
    const request = Buffer.concat([number(1, sequence++), number(2, method), argument]);
    port.onmessage({ data: new Bytes(bytes(1, request)) });
    const results = fields(Buffer.concat(replies.splice(0)), 1).flatMap((reply) => fields(reply, resultTag));
    const errors = results.flatMap((result) => fields(result, errorTag)).join("");
    if (errors) throw new Error(errors);
    return results;
  };
  call(1, bytes(101, fs.readFileSync(trace)), 201, 2);
  call(2, Buffer.alloc(0), 212, 1);
  const batches = call(3, bytes(103, bytes(1, Buffer.from(query))), 203, 2).flatMap((result) => fields(result, 3));
  process.stdout.write(batches.flatMap((batch) => fields(batch, 5)).join("").replaceAll("\0", "\n"));
});
