import { split } from "tillroll";

export function getInstallments(totalCents: number, monthCount: number): number[] {
  return split(totalCents, monthCount);
}

export function getTipShares(tipCents: number, staffCount: number): number[] {
  return split(tipCents, staffCount, { step: 10 });
}
