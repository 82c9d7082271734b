package com.example;

import static org.junit.Assert.assertEquals;

import org.junit.Test;

public class GreetingTest {
    @Test
    public void greets() {
        assertEquals("Hello, Ada", new Greeting("Ada").text());
    }

    @Test
    public void theForkedVmIsTierup() {
        assertEquals("tierup", System.getProperty("java.vm.name"));
    }
}
