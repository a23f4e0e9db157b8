// Verifies an export of AgentGate's audit log with Node's standard library alone.
// It is written from docs/audit.md and shares no code with AgentGate.
//
//     node verify.mjs EXPORT.jsonl [KEY]
//
// KEY is the key line of a checkpoint that you trust. Without it, the script
// prints the key that signed the export, for you to compare.
import { createHash, createPublicKey, verify } from "node:crypto";
import { createReadStream } from "node:fs";

const SUFFIX = /^,"hash":"([0-9a-f]{64})","previous_hash":"([0-9a-f]{64})"\}$/;
const SUFFIX_BYTES = 158;

function fail(why) {
  console.log(`FAILED: ${why}`);
  process.exit(1);
}

// Latin-1 maps each byte to one character, so the hashed bytes come through unchanged.
async function* lines(path) {
  let rest = "";
  for await (const chunk of createReadStream(path, "latin1")) {
    const parts = chunk.split("\n");
    parts[0] = rest + parts[0];
    rest = parts.pop();
    yield* parts;
  }
  yield rest;
}

function link(previous, body) {
  return createHash("sha256")
    .update("agentgate-audit-v1\n")
    .update(previous, "hex")
    .update(body, "latin1")
    .digest("hex");
}

// Returns the fields of a signed note, if the key that it names signed it.
function openNote(note) {
  const end = note.lastIndexOf("\n\n") + 1;
  const [title, ...rest] = note.slice(0, end - 1).split("\n");
  const fields = Object.fromEntries(rest.map((line) => line.split(/ (.*)/s, 2)));
  const x = Buffer.from(fields.key.split("+").slice(2).join("+"), "base64").subarray(1).toString("base64url");
  const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
  const signature = Buffer.from(note.slice(end).trim().split(" ")[2], "base64").subarray(4);
  if (title !== "agentgate-audit-export-v1" || !verify(null, Buffer.from(note.slice(0, end)), key, signature)) {
    fail("the seal's signature is wrong");
  }
  return fields;
}

const [path, trustedKey] = process.argv.slice(2);
if (!path) {
  console.error("usage: node verify.mjs EXPORT.jsonl [KEY]");
  process.exit(2);
}

const digest = createHash("sha256");
let count = 0;
let first, last, gap, seal;
for await (const raw of lines(path)) {
  const line = raw.replace(/^\xef\xbb\xbf|\r$/g, "");
  if (line === "") continue;
  if (seal) fail("there are lines after the seal");
  if (line.startsWith('{"seal":')) {
    seal = openNote(JSON.parse(Buffer.from(line, "latin1")).seal);
    continue;
  }
  const id = Number(/^\{"id":(\d+),/.exec(line)?.[1]);
  const [, hash, previous] = SUFFIX.exec(line.slice(-SUFFIX_BYTES)) ?? fail(`line ${count + 1} is not a record`);
  if (link(previous, `${line.slice(0, -SUFFIX_BYTES)}}`) !== hash) fail(`record ${id} does not match its hash`);
  if (last && previous !== last.hash) gap ??= last.id + 1;
  last = { id, hash };
  first ??= last;
  digest.update(hash, "hex");
  count++;
}

if (!seal) fail("there is no seal, so the export was cut short");
const whole = seal.filter === '""';
if (whole && gap) fail(`the chain breaks at record ${gap}`);
if (whole && last && (first.id !== Number(seal.pruned) + 1 || last.hash !== seal.head))
  fail("an end of the chain is missing");
if (count !== Number(seal.lines) || digest.digest("hex") !== seal.digest)
  fail("these are not the records that were sealed");
if (trustedKey && trustedKey !== seal.key) fail("another key signed this export");
console.log(`OK: ${count} records, ${whole ? "the whole log" : "a selection"}, signed by ${seal.key}`);
