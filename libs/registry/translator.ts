import type avro from 'avsc';
import { describeError } from '../errors/errors.js';
import type { Entry, Message } from '../log/log.js';
import { encode, type AnyRecord } from '../records/codec.js';
import { readerOf, typeOf } from '../records/reader.js';
import { schemas, type Schema } from '../records/schemas.js';
import { bodyOf, frame, schemaIdOf } from '../records/wire.js';
import type { RegistryClient } from './client.js';
import { subjectOf } from './subjects.js';

/** Turns a body into a record with a built-in id, or else says why no body under the id can be. */
type Conversion = ((body: Buffer) => Buffer) | string;

/** Translates between the built-in ids, which the process uses, and those of one registry. */
export class Translator {
  private readonly outward = new Map<number, number>();
  /** Only ids that the registry has resolved: it may give out an unknown one tomorrow. */
  private readonly inward = new Map<number, Conversion>();

  constructor(
    private readonly client: RegistryClient,
    private readonly ids: Record<string, number>,
  ) {
    for (const schema of schemas.filter(({ name }) => name in ids)) {
      this.link(schema, ids[schema.name]!);
    }
  }

  /** Registers the messages' schemas that the start left out. */
  async admit(messages: Message[]): Promise<void> {
    for (const { value } of messages) {
      const id = schemaIdOf(value) ?? -1;
      const schema = this.outward.has(id) ? undefined : schemas.find((s) => s.schema_id === id);
      if (!schema) continue;
      this.link(schema, (await this.client.lookUp(schema)) ?? (await this.client.register(schema)));
    }
  }

  toRegistry(messages: Message[]): Message[] {
    return messages.map((message) => {
      const id = this.outward.get(schemaIdOf(message.value) ?? -1);
      if (id === undefined) throw new Error(`a message for ${message.topic} has no built-in id`);
      return { ...message, value: frame(id, bodyOf(message.value)) };
    });
  }

  /** Throws if the registry is needed and cannot answer, which is no fault of any entry. */
  async fromRegistry(entries: Entry[]): Promise<Entry[]> {
    const unresolved = new Map<number, string>();
    for (const { value } of entries) {
      const id = schemaIdOf(value);
      if (id === undefined || this.inward.has(id) || unresolved.has(id)) continue;
      const type = await this.client.typeWithId(id);
      if (typeof type === 'string') unresolved.set(id, type);
      else this.inward.set(id, conversionOf(id, type));
    }
    if (unresolved.size > 0) await this.checkSameRegistry();
    return entries.map((entry) => {
      const id = schemaIdOf(entry.value);
      return id === undefined ? entry : convert(entry, unresolved.get(id) ?? this.inward.get(id)!);
    });
  }

  private link({ schema_id }: Schema, id: number): void {
    this.outward.set(schema_id, id);
    this.inward.set(id, (body) => frame(schema_id, body));
  }

  /** A proxy with nothing behind it, or a registry that lost its data, knows no id at all. */
  private async checkSameRegistry(): Promise<void> {
    const schema = schemas[0]!;
    const id = this.ids[schema.name]!;
    if ((await this.client.lookUp(schema)) === id) return;
    throw new Error(
      `the schema registry no longer has ${subjectOf(schema)} as id ${id}; restore it with its data`,
    );
  }
}

function conversionOf(id: number, written: avro.Type): Conversion {
  const schema = schemas.find((ours) => subjectOf(ours) === written.name);
  if (!schema)
    return `schema id ${id} is ${written.name ?? 'unnamed'}, which is no record of onpolicy's`;
  if (typeOf(schema).equals(written)) return (body) => frame(schema.schema_id, body);
  try {
    const read = readerOf(schema, written);
    return (body) => encode({ type: schema.name, ...read(body) } as AnyRecord);
  } catch (error) {
    return `schema id ${id} is an incompatible ${subjectOf(schema)}: ${describeError(error)}`;
  }
}

function convert(entry: Entry, conversion: Conversion): Entry {
  const original = entry.value;
  // The value is emptied, so that nothing can take the registry's id for a built-in one.
  const faulty = (cause: string): Entry => ({
    ...entry,
    original,
    value: Buffer.alloc(0),
    fault: entry.fault ?? cause,
  });
  if (typeof conversion === 'string') return faulty(conversion);
  try {
    return { ...entry, original, value: conversion(bodyOf(original)) };
  } catch (error) {
    return faulty(describeError(error));
  }
}
