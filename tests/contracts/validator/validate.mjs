// Reads an AsyncAPI document from standard input, and prints the parser's errors and warnings.
import { readFileSync } from "node:fs";
import { Parser } from "@asyncapi/parser";

const WARNING = 1;
const found = await new Parser().validate(readFileSync(0, "utf8"));
const faults = found.filter(({ severity }) => severity <= WARNING);
console.log(JSON.stringify(faults.map(({ code, message, path }) => ({ code, message, path }))));
