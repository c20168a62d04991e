import re
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from compile_fix.analysis.tokens import is_name
from compile_fix.registry import FILE_TYPES

# For each language: a source file, its symbols as `KIND SCOPE::NAME`, and its imports as `MODULE NAME ALIAS`.
SAMPLES = {
    "a.go": (
        """
        package shop
        import ("fmt"; str "strings"; . "math")
        type Cart[T any] struct { Size, Limit int }
        type Store interface { Load() }
        const Max = 1 // remark
        func (c *Cart[T]) run() string { var local = "a b"; return nil }
        """,
        "type shop::Cart, field shop::Cart::Size, field shop::Cart::Limit, type shop::Store, "
        "function shop::Store::Load, variable shop::Max, function shop::Cart::run",
        "fmt, strings  str, math *",
    ),
    "a.rs": (
        """
        use std::{io::{Read, Write as W}, fmt::*};
        use serde;
        enum State { Open { since: u8 }, Closed }
        const MAX: u8 = 1; // remark
        mod shop { pub trait Store { fn load(&self); } }
        impl<T> Store for Cart<T> { fn run(&self) -> bool { const local: &str = "a b"; true } }
        """,
        "type State, enumerator State::Open, field State::Open::since, enumerator State::Closed, variable MAX, "
        "namespace shop, type shop::Store, function shop::Store::load, function Cart::run",
        "std::io Read, std::io Write W, std::fmt *, serde",
    ),
    "A.java": (
        """
        package org.shop;
        import java.util.List;
        import static java.lang.Math.*;
        record Cart(int size) {
            static final int MAX = 1, MIN = 0; // remark
            enum State { OPEN }
            Object run() { String local = "a b"; return null; }
        }
        """,
        "type org::shop::Cart, field org::shop::Cart::size, field org::shop::Cart::MAX, field org::shop::Cart::MIN, "
        "type org::shop::Cart::State, enumerator org::shop::Cart::State::OPEN, function org::shop::Cart::run",
        "java.util List, java.lang.Math *",
    ),
    "a.kt": (
        """
        package shop
        import java.time.Duration as Span
        import kotlin.math.*
        const val MAX = 1 // remark
        enum class State { OPEN }
        class Cart(val size: Int, parameter: Int) {
            var limit = 0
            fun run(): Any? {
                val local = "a b"
                return null
            }
        }
        """,
        "variable shop::MAX, type shop::State, enumerator shop::State::OPEN, type shop::Cart, field shop::Cart::size, "
        "field shop::Cart::limit, function shop::Cart::run",
        "java.time Duration Span, kotlin.math *",
    ),
    "a.ts": (
        """
        import React, { useState as state, type FC } from "react";
        import * as path from "node:path";
        export const MAX = 1; // remark
        enum State { Open, Closed = 2 }
        interface Store { size: number; load(): void }
        class Cart { constructor(private limit: number, parameter: number) {} }
        export const run = () => { const local = "a b"; return null; };
        """,
        "variable MAX, type State, enumerator State::Open, enumerator State::Closed, type Store, field Store::size, "
        "function Store::load, type Cart, function Cart::constructor, field Cart::limit, function run",
        "react default React, react useState state, react FC, node:path  path",
    ),
    "a.tsx": (
        """
        import "./style.css"; // remark
        function run() { const local = "a b"; return <p hidden={true}>{local}</p>; }
        """,
        "function run",
        "./style.css",
    ),
    "a.py": (
        """
        import os.path, json as j
        from ..shop import cart as c, price
        MAX = 1  # remark
        class Cart:
            size: int
            def run(self):
                local = "a b"
                self.limit = None
        """,
        "variable MAX, type Cart, field Cart::size, function Cart::run, field Cart::limit",
        "os.path, json  j, ..shop cart c, ..shop price",
    ),
    "A.cs": (
        """
        using System.Text;
        using Timer = System.Timers.Timer;
        namespace Shop;
        enum State { Open } // remark
        record Cart(int Size)
        {
            const int Max = 1;
            int Limit { get; set; }
            object run() { var local = "a b"; return null; }
        }
        """,
        "type Shop::State, enumerator Shop::State::Open, type Shop::Cart, field Shop::Cart::Size, "
        "field Shop::Cart::Max, field Shop::Cart::Limit, function Shop::Cart::run",
        "System.Text *, System.Timers Timer Timer",
    ),
}
ENCODINGS = {
    "plain": str.encode,
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "Latin-1": lambda text: text.replace("remark", "remarqué").encode("latin-1"),
}


def parse_sample(path, encode=str.encode):
    return FILE_TYPES.parse_source(path, encode(dedent(SAMPLES[path][0]).lstrip()))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("path", SAMPLES)
def test_symbols_and_imports(path, encoding):
    file = parse_sample(path, ENCODINGS[encoding])
    symbols = [f"{each.kind} {each.scope}{'::' * bool(each.scope)}{each.name}" for each in file.symbols]
    imports = [f"{each.module} {each.name} {each.alias}".strip() for each in file.imports]
    assert (", ".join(symbols), ", ".join(imports)) == SAMPLES[path][1:]
    assert set(file.import_lines) == {each.line for each in file.imports}
    assert [token.text for token in file.tokens] == [token.text for token in parse_sample(path).tokens]


@pytest.mark.parametrize("path", SAMPLES)
def test_tokens_and_function_bodies(path):
    file = parse_sample(path)
    tokens = {token.text: token for token in reversed(file.tokens)}
    assert tokens['"a b"'].kind == "string" and is_name(tokens["local"])
    assert not any("remark" in text for text in tokens)
    assert any(token.is_keyword for token in file.tokens) and any(token.is_constant for token in file.tokens)
    [function] = file.list_symbols("run")
    assert file.find_function_at(tokens["local"].start) == function
    assert file.find_function_at(function.start) is None
    assert re.match(r'(\w+ )?local (: & str )?= "a b"', file.get_function_body(function))


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.ts", "`a ${name} b`"),
        ("a.py", 'f"a {name} b"'),
        ("a.kt", 'val v = "a ${name} b"'),
        ("A.cs", '_ = $"a {name} b";'),
    ],
)
def test_an_interpolated_name_is_a_token(path, source):
    names = [token.text for token in FILE_TYPES.parse_source(path, source.encode()).tokens if is_name(token)]
    assert "name" in names and "a" not in names


@pytest.mark.parametrize(
    ("path", "source", "lines"),
    [
        ("a.rs", "#[cfg(unix)]\n#[inline]\nfn a() {}\nfn b() {}\n", [2, 3]),
        ("a.go", "//go:build linux\n\npackage a\nvar b = 1\n", [1, 2, 3, 4]),
        ("a.go", "// Package a.\npackage a\n", []),
        ("A.cs", "#if DEBUG\nclass A {}\n#endif\nclass B {}\n", [2, 3]),
    ],
)
def test_conditional_lines(path, source, lines):
    file = FILE_TYPES.parse_source(path, source.encode())
    assert [line for line in range(1, 5) if file.is_conditional(line)] == lines


def test_an_unknown_capture_has_no_nodes():
    assert parse_sample("a.go").find_captures("absent") == ()


def test_deep_nesting_needs_no_recursion():
    assert len(FILE_TYPES.parse_source("a.go", b"package a\nvar v = " + b"1 + " * 3000 + b"1").tokens) == 6006


@pytest.mark.parametrize("path", SAMPLES)
@given(data=st.data())
def test_tokens_of_a_damaged_file_are_ordered_slices_of_it(path, data):
    source = parse_sample(path).raw
    start = data.draw(st.integers(0, len(source)))
    source = source[:start] + data.draw(st.binary(max_size=4)) + source[start + data.draw(st.integers(0, 30)) :]
    file = FILE_TYPES.parse_source(path, source)
    offsets = [offset for token in file.tokens for offset in (token.start, token.end)]
    assert offsets == sorted(offsets)
    assert all(token.text.encode("latin-1") == source[token.start : token.end] for token in file.tokens)
    assert all(0 <= each.start <= each.end <= len(source) for each in (*file.symbols, *file.imports))
