export interface Policy {
  /** Each share is a multiple of this, apart from the remainder. Default: 1. */
  granularity?: number;
  /** The share that gets the remainder. Default: "tail". */
  surplus?: "head" | "tail";
}

/** Divides `cents` into `count` shares. */
export function apportion(cents: number, count: number, policy?: Policy): number[];
