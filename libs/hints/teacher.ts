import { InputError } from '../errors/errors.js';
import { obtainModel, type ModelUse } from '../model/hub.js';
import { nameModel } from '../model/identity.js';
import { TOKENIZER_FILE } from '../model/layout.js';
import { openModel } from '../model/model.js';

/**
 * The folder of `hints.teacher`. One to which the student's token ids would mean something else is
 * refused before its weights are downloaded.
 */
export async function findTeacher(
  source: string,
  studentDir: string,
  { weights, device }: Omit<ModelUse, 'copies'>,
): Promise<string> {
  const folder = await obtainModel(source, undefined, { weights: false, copies: 1, device });
  const [teacher, student] = [await nameModel(folder), await nameModel(studentDir)];
  if (teacher.tokenizer_hash !== student.tokenizer_hash) {
    throw new InputError(
      `${teacher.name} cannot teach ${student.name}, since their ${TOKENIZER_FILE} differ: ` +
        'set hints.teacher to a model of the same family',
    );
  }
  if (!weights) return folder;
  const whole = await obtainModel(source, undefined, { weights, copies: 1, device });
  // A folder that lacks its weights would else fail every batch.
  await openModel(whole);
  return whole;
}
