package com.example;

import org.example.leasehold.Lease;

public class Worker {
    public static void main(String[] arguments) {
        Lease lease = new Lease(90, 3);
        System.out.println(lease.millis + " " + lease.renewals);
    }
}
