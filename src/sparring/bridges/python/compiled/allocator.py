"""Takes a game's small temporary arrays from a pool. On the heap they would cost more than the game's rules.

Numba's arrays call `NRT_MemInfo_alloc_aligned`, which a game's entry defines for its own code. A block of the
pool is a MemInfo that keeps one reference to itself, so it is free at a count of 1, and is never released.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

POOLS, BLOCKS, BLOCK_BYTES, HEADER_BYTES = 16, 8, 2048, 64
"""A thread chooses among the pools by the address of its stack, so that threads seldom share one."""
DATA_OFFSET, SIZE_OFFSET = 24, 32
"""Of those fields in a MemInfo, which begins with its count of references."""
WORD, BYTE = ir.IntType(64), ir.IntType(8)
_ALLOCATE = ir.FunctionType(cgutils.voidptr_t, [WORD, ir.IntType(32)])


@intrinsic
def use_pool(typing: Any, never: Any) -> Any:
    """Gives the pool to the calling function and all that it calls. `never` must be false."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        allocate = _define_allocator(builder.module)
        with cgutils.if_unlikely(
            builder, arguments[0]
        ):  # the linker would drop a function that nothing calls
            builder.call(allocate, [WORD(0), ir.IntType(32)(1)])
        return context.get_dummy_value()

    return types.none(types.boolean), emit


def _define_allocator(module: Any) -> Any:
    function = cgutils.get_or_insert_function(module, _ALLOCATE, "NRT_MemInfo_alloc_aligned")
    function.linkage = "available_externally"  # so that no other code can link to it
    function.attributes.add("alwaysinline")
    pools = cgutils.add_global_variable(module, ir.ArrayType(BYTE, POOLS * BLOCKS * BLOCK_BYTES), "pools")
    pools.linkage, pools.initializer, pools.align = "internal", pools.value_type(None), HEADER_BYTES
    builder, size = ir.IRBuilder(function.append_basic_block()), function.args[0]

    stack = builder.lshr(builder.ptrtoint(builder.alloca(BYTE), WORD), WORD(19))
    pool = builder.urem(builder.lshr(builder.mul(stack, WORD(0x9E3779B1)), WORD(28)), WORD(POOLS))
    first = cgutils.pointer_add(builder, pools, builder.mul(pool, WORD(BLOCKS * BLOCK_BYTES)))
    fits = builder.icmp_unsigned("<=", size, WORD(BLOCK_BYTES - HEADER_BYTES))
    with builder.if_then(fits), cgutils.for_range(builder, WORD(BLOCKS)) as loop:
        block = cgutils.pointer_add(builder, first, builder.mul(loop.index, WORD(BLOCK_BYTES)))

        def word_at(offset: int) -> Any:
            return cgutils.pointer_add(builder, block, offset, WORD.as_pointer())

        count = builder.load_atomic(word_at(0), "monotonic", 8)
        with builder.if_then(builder.icmp_unsigned("<=", count, WORD(1))):
            exchange = builder.cmpxchg(word_at(0), count, WORD(2), "acquire", "monotonic")
            with builder.if_then(builder.extract_value(exchange, 1)):
                builder.store(builder.ptrtoint(word_at(HEADER_BYTES), WORD), word_at(DATA_OFFSET))
                builder.store(size, word_at(SIZE_OFFSET))
                builder.ret(builder.bitcast(block, cgutils.voidptr_t))
    on_heap = cgutils.get_or_insert_function(module, _ALLOCATE, "NRT_MemInfo_alloc_safe_aligned")
    builder.ret(builder.call(on_heap, function.args))
    return function
