package org.example.leasehold;

public final class Lease {
    public final long millis;
    public final int renewals;

    private Lease(long millis, int renewals) {
        this.millis = millis;
        this.renewals = renewals;
    }

    /** A lease that can be renewed {@code renewals} times, and lasts {@code term} milliseconds. */
    public static Lease grant(int renewals, int term) {
        return new Lease((long) term, renewals);
    }
}
