package org.example.leasehold;

public final class Lease {
    public final long millis;
    public final int renewals;

    /** A lease that lasts {@code term} seconds, and can be renewed {@code renewals} times. */
    public Lease(int term, int renewals) {
        this.millis = term * 1000L;
        this.renewals = renewals;
    }
}
