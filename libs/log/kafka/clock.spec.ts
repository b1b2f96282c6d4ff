import { afterEach, describe, expect, it, jest } from '@jest/globals';
import { BrokerClock } from './clock.js';

afterEach(() => void jest.restoreAllMocks());

describe('BrokerClock', () => {
  it("follows the broker's time, not the host's, and never goes back", () => {
    const elapsed = jest.spyOn(performance, 'now').mockReturnValue(50);
    const clock = new BrokerClock();
    clock.observe(1000);
    elapsed.mockReturnValue(80);
    expect(clock.now()).toBe(1030);
    clock.observe(1010);
    expect(clock.now()).toBe(1030);
    elapsed.mockReturnValue(180);
    expect(clock.now()).toBe(1110);
  });
});
