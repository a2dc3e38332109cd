// Hash tables for what passes note of every op or value. Those of the standard library allocate
// each entry, which makes a large function slower to compile for each op than a small one.
// Inserting may move the entries.
#pragma once

#include <ankerl/unordered_dense.h>

namespace adjoin::ir {

template <class Key, class Mapped>
using FlatMap = ankerl::unordered_dense::map<Key, Mapped>;
template <class Key>
using FlatSet = ankerl::unordered_dense::set<Key>;

}  // namespace adjoin::ir
