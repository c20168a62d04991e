export interface SplitOptions {
  /** Each share is a multiple of this, apart from the remainder. Default: 1. */
  step?: number;
}

/** Divides `cents` into `count` shares. The first share gets the remainder. */
export function split(cents: number, count: number, options?: SplitOptions): number[];
