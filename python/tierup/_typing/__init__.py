"""Type stubs of Java packages, which describe them as `vm.imports()` presents them.

`model` reads classes by reflection, `annotations` spells their types in Python, and `writer` makes the files. Where
Python's types cannot say what Java's do, a stub accepts too much rather than too little.
"""
