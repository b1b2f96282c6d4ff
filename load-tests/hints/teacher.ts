// How good the untrained model is as a teacher: it answers again each request that it got wrong.
import { hintsByRule } from '../../libs/hints/rules.js';
import { hintSettings } from '../../libs/hints/settings.js';
import { initialAdapter } from '../../libs/model/adapter.js';
import { obtainModel } from '../../libs/model/hub.js';
import { readConfig } from '../../libs/model/model.js';
import { seededRandom } from '../../libs/model/random.js';
import { Caller, MODEL, tally, type Call } from './caller.js';
import { drawRequest } from './requests.js';

const REQUESTS = 96;

const modelDir = await obtainModel(process.argv[2] ?? MODEL);
const caller = await Caller.load(modelDir);
const base = initialAdapter(await readConfig(modelDir), { rank: 1, alpha: 1, seed: 0 });

function hintOf({ verdict }: Call): string {
  const { name, status, detail, attributes } = verdict;
  const call = { id: 'call', type: 'tool_call', private: false, refers_to: null, value: null };
  const events = [{ ...call, name, outcome: status, text: detail!, ...attributes! }];
  return hintsByRule({ inference_ids: ['inference'], events }, hintSettings.parse({}))[0]!.text;
}

const calls = await Promise.all(
  Array.from({ length: REQUESTS }, (_, index) => {
    const random = seededRandom('teacher', index);
    return caller.call(drawRequest('test', random), base, random);
  }),
);
console.log(JSON.stringify({ hint: 'none', ...tally(calls) }));

const wrong = calls.filter(({ verdict }) => verdict.status === 'invalid');
const wordings = {
  "the rule's": hintOf,
  'naming the wrong tool': (call: Call) =>
    hintOf(call).replace('unknown tool', () => call.verdict.detail!),
};
for (const [hint, word] of Object.entries(wordings)) {
  const again = await Promise.all(
    wrong.map((call, index) =>
      caller.call(call.request, base, seededRandom('again', index), word(call)),
    ),
  );
  const repeated = again.filter(({ verdict }, at) => verdict.name === wrong[at]!.verdict.name);
  console.log(JSON.stringify({ hint, ...tally(again), repeated: repeated.length }));
}
