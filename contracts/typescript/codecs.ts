// KafkaJS reads only gzip by itself, and the events topic may use any of Kafka's four codecs.
import { createRequire } from "node:module";
import { decompress as decompressZstd } from "fzstd";
import kafkajs from "kafkajs";
import { decompressFrame as decompressLz4 } from "lz4-napi";

const { CompressionCodecs: codecs, CompressionTypes: types } = kafkajs;

// The gateway sends its commands uncompressed, so a codec needs only to decompress.
codecs[types.Snappy] = createRequire(import.meta.url)("kafkajs-snappy"); // It has no types.
codecs[types.LZ4] = () => ({ decompress: decompressLz4 });
codecs[types.ZSTD] = () => ({ decompress: (data: Buffer) => Buffer.from(decompressZstd(data)) });
