import { execFile, execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, it } from '@jest/globals';
import { javaArguments, runJava } from '../../../infra/kafka/jars.js';
import { eventually } from '../../../test/eventually.js';
import { holdClaims, useKafka } from '../../../test/kafka-logs.js';
import { message, readAll, textsOf } from '../../../test/log-contract.js';
import { scratchFolder } from '../../../test/scratch.js';
import { REWARDER } from '../lag.js';
import { checkKafka } from './checks.js';
import { kafkaSetup } from './setup.js';

const folder = scratchFolder();
const [cert, key, keystore] = ['cert', 'key', 'both'].map((name) => join(folder, `${name}.pem`));
const tls = { ca: cert, cert, key };
const sasl = { mechanism: 'plain', username: 'app', password: 'right-secret' };

// One self-signed certificate serves as the authority, the broker's and the client's.
const kafka = useKafka(() => {
  const request = 'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test';
  const names = ['-addext', 'subjectAltName=IP:127.0.0.1', '-keyout', key!, '-out', cert!];
  execFileSync('openssl', [...request.split(' '), ...names], { stdio: 'ignore' });
  writeFileSync(keystore!, Buffer.concat([readFileSync(key!), readFileSync(cert!)]));
  const login = 'org.apache.kafka.common.security';
  return {
    secure: 'SASL_SSL',
    properties: {
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS',
      'ssl.keystore.type': 'PEM',
      'ssl.keystore.location': keystore!,
      'ssl.truststore.type': 'PEM',
      'ssl.truststore.location': cert!,
      'listener.name.secure.ssl.client.auth': 'required',
      'sasl.enabled.mechanisms': 'PLAIN,SCRAM-SHA-512',
      'listener.name.secure.plain.sasl.jaas.config': `${login}.plain.PlainLoginModule required user_app="${sasl.password}";`,
      'listener.name.secure.scram-sha-512.sasl.jaas.config': `${login}.scram.ScramLoginModule required;`,
    },
  };
});

const secureLog = (changes: object = {}) =>
  kafka.newLog({ brokers: kafka.broker().secureBrokers, tls, sasl, ...changes });

/** Runs the script with the classes that Kafka's shell scripts run. */
async function runAsAdministrator(script: string): Promise<void> {
  const java = `java ${(await javaArguments('error')).map((word) => `'${word}'`).join(' ')}`;
  const tools = `
    kafka-topics.sh() { ${java} org.apache.kafka.tools.TopicCommand "$@"; }
    kafka-acls.sh() { ${java} org.apache.kafka.tools.AclCommand "$@"; }`;
  await promisify(execFile)('bash', ['-ec', `${tools}\n${script}`]);
}

describe('a cluster with TLS, SASL and an authorizer', () => {
  it('is usable with only the printed topics and rights', async () => {
    const { open, options } = secureLog({ replication_factor: 1 });
    const { brokers } = kafka.broker();
    await expect(open()).rejects.toThrow(/refused to describe topic .*Have an administrator/);
    await runAsAdministrator(
      kafkaSetup({ ...options, settings: { ...options.settings, brokers } }),
    );

    const log = await eventually(() => open({ partitions: undefined }));
    await log.append([message('a')]);
    const member = holdClaims(log, REWARDER);
    const claim = await eventually(() => member.claimOn(0));
    expect(textsOf(await claim.poll(0))).toEqual(['a']);
    await claim.commit({ offset: 1 }, [message('A', 'rewards')]);
    await eventually(async () => expect(textsOf(await readAll(log, 'rewards'))).toEqual(['A']));
    const complaints = (await checkKafka(options)).filter(({ level }) => level !== 'ok');
    expect(complaints.filter(({ message }) => !message.includes('replication'))).toEqual([]);

    const credential = `SCRAM-SHA-512=[password=${sasl.password}]`;
    const user = ['--entity-type', 'users', '--entity-name', sasl.username];
    const change = ['--bootstrap-server', brokers.join(), '--alter', '--add-config', credential];
    await runJava('org.apache.kafka.tools.ConfigCommand', [...change, ...user]);
    const scram = { ...sasl, mechanism: 'scram-sha-512' } as const;
    const again = await eventually(() => open({ settings: { ...options.settings, sasl: scram } }));
    expect((await again.position(REWARDER, 0)).offset).toBe(1);
  }, 300_000);

  it('has the doctor name each fault of the connection, and no password', async () => {
    const cases: [object, RegExp][] = [
      [{ sasl: { ...sasl, password: 'wrong-secret' } }, /SASL PLAIN .*Check log.kafka.sasl/],
      [{ sasl: { ...sasl, mechanism: 'scram-sha-256' } }, /SASL mechanism.*Check log.kafka.sasl/],
      [{ sasl: undefined }, /without log.kafka.sasl/],
      [{ tls: undefined }, /without log.kafka.tls/],
      [{ tls: true }, /self-signed certificate.*Check log.kafka.tls/],
      [{ tls: { ca: join(folder, 'absent.pem') } }, /log.kafka.tls.ca cannot be read/],
    ];
    const found = await Promise.all(cases.map(([change]) => checkKafka(secureLog(change).options)));
    expect(found).toMatchObject(
      cases.map(([, pattern]) => [{ level: 'error', message: expect.stringMatching(pattern) }]),
    );
    expect(JSON.stringify(found)).not.toContain('-secret');
  });
});
