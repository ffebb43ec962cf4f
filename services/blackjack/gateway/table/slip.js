// The chips that the player has put on the boxes, and has not yet bet.

const CHIP_MULTIPLES = [1, 5, 10, 25, 100]; // Of the least stake.

export class Slip {
  // A slip is made anew with each screen, since the limits may have changed.
  constructor(game, earlier) {
    const values = CHIP_MULTIPLES.map((multiple) => multiple * game.min_stake);
    this.game = game;
    this.chips = values.filter((value) => value <= game.max_stake);
    this.chip = this.chips.includes(earlier?.chip) ? earlier.chip : this.chips[0];
    this.steps = earlier?.steps ?? []; // The stakes after each change, for undoing it.
  }

  get stakes() {
    return this.steps.at(-1) ?? {};
  }

  get total() {
    return totalOf(this.stakes);
  }

  get hasEnoughBoxes() {
    return Object.keys(this.stakes).length >= this.game.fewest_boxes;
  }

  // Returns whether the whole chip fitted under the limit.
  addChip(box) {
    const before = this.stakes[box] ?? 0;
    const stake = Math.min(before + this.chip, this.game.max_stake);
    if (stake !== before) this.set({ ...this.stakes, [box]: stake });
    return stake === before + this.chip;
  }

  set(stakes) {
    this.steps.push(stakes);
  }

  undo() {
    this.steps.pop();
  }

  clear() {
    this.steps = [];
  }
}

export const totalOf = (stakes) => Object.values(stakes).reduce((sum, stake) => sum + stake, 0);
