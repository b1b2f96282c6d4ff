import { it } from '@jest/globals';

/** A test that takes minutes, and repeats most of a shorter one's path, runs on request. */
export const LONG = process.env.ONPOLICY_TEST_LONG === '1';
export const onRequest = LONG ? it : it.skip;
