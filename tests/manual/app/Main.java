package com.example;

/** The program that the manual's commands run. */
public class Main {
    public static void main(String[] args) {
        long sum = 0;
        for (int i = 0; i < 5000; i++) sum += Codec.decode(Integer.toHexString(i | 1 << 28))[3];
        System.out.println(sum);
    }
}
