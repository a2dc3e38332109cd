#include "structure.h"

#include "convert.h"
#include "runtime/stack.h"

namespace adjoin::python {
namespace {

/// Turns a tree that contains itself into RecursionError.
class Descent {
 public:
  Descent() {
    // Python only counts the levels of recursion, and allows more than a thread's stack may hold.
    if (runtime::is_stack_low()) {
      PyErr_SetString(PyExc_RecursionError, "the stack ran out while walking a tree");
      throw nb::python_error();
    }
    if (Py_EnterRecursiveCall(" while walking a tree") != 0) throw nb::python_error();
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  Descent(Descent&&) = delete;
  Descent& operator=(Descent&&) = delete;
  ~Descent() { Py_LeaveRecursiveCall(); }
};

/// The pair (flatten, unflatten) for a class, or None if its instances are leaves.
nb::object node_rules(nb::handle type) {
  static const nb::handle table = hook("node_rules").release();
  return table[type];
}

nb::object sorted_keys(nb::handle dict) {
  const nb::object keys = checked(PyDict_Keys(dict.ptr()));
  if (PyList_Sort(keys.ptr()) == 0) return nb::tuple(keys);
  PyErr_Clear();
  throw TypeError(user_line(),
                  "the keys of a dict in a tree cannot be sorted; use keys of one type that has an "
                  "order, or an OrderedDict");
}

template <class T>
void append_bytes(std::string& key, char tag, const T& value) {
  key += tag;
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

/// Appends a static value to the key by its type and bits, since Python's `==` confuses 2 with 2.0,
/// and 0.0 with -0.0.
void append_static(std::string& key, nb::handle value, nb::handle numbers) {
  PyObject* raw = value.ptr();
  std::int64_t integer = 0;
  if (value.is_none() || PyBool_Check(raw)) return append_bytes(key, 'o', raw);
  if (PyFloat_CheckExact(raw)) return append_bytes(key, 'f', PyFloat_AS_DOUBLE(raw));
  if (PyLong_CheckExact(raw) && nb::try_cast(value, integer))
    return append_bytes(key, 'i', integer);
  if (PyUnicode_CheckExact(raw) && PyUnicode_IS_ASCII(raw)) {
    const auto text = convert<std::string_view>(value);
    append_bytes(key, 's', text.size());
    key += text;
  } else if (PyTuple_CheckExact(raw)) {
    const Descent descent;
    append_bytes(key, 't', nb::len(value));
    for (const nb::handle item : value) append_static(key, item, numbers);
  } else {
    const nb::object exact = PyType_Check(raw) ? nb::borrow(value) : hook("exact")(value);
    // Use a counter and not the table's size, since comparing keys can switch to another thread
    // that adds one.
    static std::size_t next_number = 0;
    const nb::int_ fresh(next_number++);
    PyObject* number = PyDict_SetDefault(numbers.ptr(), exact.ptr(), fresh.ptr());
    if (!number) throw nb::python_error();
    append_bytes(key, 'n', nb::cast<std::size_t>(nb::handle(number)));
  }
}

}  // namespace

void Structure::add_static(nb::handle value) {
  nodes_.push_back({Kind::constant, 0, nb::borrow(value)});
}

void Structure::add_tuple(std::size_t count) { nodes_.push_back({Kind::tuple, count}); }

void Structure::detach_statics() {
  for (Node& node : nodes_) {
    if (node.kind != Kind::custom) continue;
    const nb::object copy = hook("detached")(node.data[1]);
    node.is_copied = !copy.is(node.data[1]);
    if (node.is_copied) node.data = nb::make_tuple(node.data[0], copy);
  }
}

void Structure::add_children(Node node, nb::handle children, Objects& leaves, nb::handle is_leaf) {
  const Descent descent;
  const nb::tuple fixed(children);
  node.children = fixed.size();
  nodes_.push_back(std::move(node));
  for (const nb::handle child : fixed) add_tree(child, leaves, is_leaf);
}

void Structure::add_tree(nb::handle tree, Objects& leaves, nb::handle is_leaf) {
  PyObject* raw = tree.ptr();
  const bool stops =
      (is_leaf && convert<bool>(is_leaf(tree))) || as_array(tree) || PyFloat_CheckExact(raw);
  if (!stops) {
    if (tree.is_none()) return add_static(tree);
    if (PyTuple_CheckExact(raw)) return add_children({Kind::tuple}, tree, leaves, is_leaf);
    if (PyList_CheckExact(raw)) return add_children({Kind::list}, tree, leaves, is_leaf);
    if (PyDict_CheckExact(raw)) {
      const nb::object keys = sorted_keys(tree);
      nb::list values;
      for (const nb::handle key : keys) values.append(tree[key]);
      return add_children({Kind::dict, 0, keys}, values, leaves, is_leaf);
    }
    if (const nb::object rules = node_rules(tree.type()); !rules.is_none()) {
      const nb::object parts = rules[0](tree);
      return add_children({Kind::custom, 0, nb::make_tuple(tree.type(), parts[1])}, parts[0],
                          leaves, is_leaf);
    }
  }
  nodes_.push_back({Kind::leaf});
  leaves.push_back(nb::borrow(tree));
  ++leaf_count_;
}

nb::object Structure::build(const Node*& node, const nb::object*& leaf) const {
  const Node& own = *node++;
  if (own.kind == Kind::leaf) return *leaf++;
  if (own.kind == Kind::constant) return own.data;
  const Descent descent;
  const auto count = static_cast<Py_ssize_t>(own.children);
  nb::object children = checked(PyTuple_New(count));
  for (Py_ssize_t k = 0; k < count; ++k) {
    PyTuple_SET_ITEM(children.ptr(), k, build(node, leaf).release().ptr());
  }
  if (own.kind == Kind::tuple) return children;
  if (own.kind == Kind::list) return nb::list(children);
  if (own.kind == Kind::custom) {
    const nb::object statics = own.data[1];
    return node_rules(own.data[0])[1](own.is_copied ? hook("detached")(statics) : statics,
                                      children);
  }
  nb::dict dict;
  for (Py_ssize_t k = 0; k < count; ++k) dict[nb::object(own.data[k])] = children[k];
  return dict;
}

nb::object Structure::unflatten(std::span<const nb::object> leaves) const {
  if (leaves.size() != leaf_count_) {
    throw ValueError(user_line(), "this structure has " + std::to_string(leaf_count_) +
                                      " leaves, but " + std::to_string(leaves.size()) +
                                      " were given");
  }
  const Node* node = nodes_.data();
  const nb::object* leaf = leaves.data();
  return build(node, leaf);
}

std::string Structure::key(nb::handle numbers) const {
  std::string key;
  key.reserve(64 * nodes_.size());
  for (const Node& node : nodes_) {
    append_bytes(key, static_cast<char>(node.kind), static_cast<std::uint32_t>(node.children));
    if (node.data) append_static(key, node.data, numbers);
  }
  return key;
}

nb::list Structure::nodes() const {
  nb::list described;
  for (const Node& node : nodes_) {
    const auto kind = static_cast<char>(node.kind);
    described.append(
        nb::make_tuple(nb::str(&kind, 1), node.children, node.data ? node.data : nb::none()));
  }
  return described;
}

void bind_trees(nb::module_& module) {
  nb::class_<Structure>(module, "Structure", "A tree without its leaves.")
      .def_prop_ro("num_leaves", &Structure::leaf_count, "The number of leaves.")
      .def("_nodes", &Structure::nodes)
      .def("_key",
           [](const Structure& self, const nb::dict& numbers) {
             const std::string key = self.key(numbers);
             return nb::bytes(key.data(), key.size());
           })
      .def(
          "unflatten",
          [](const Structure& self, nb::handle leaves) {
            Structure::Objects objects;
            for (const nb::handle leaf : leaves) objects.push_back(nb::borrow(leaf));
            return self.unflatten(objects);
          },
          "The tree of this structure that has the given leaves.");
  module.def(
      "flatten",
      [](nb::handle tree, nb::handle is_leaf) {
        Structure structure;
        Structure::Objects objects;
        structure.add_tree(tree, objects, is_leaf.is_none() ? nb::handle() : is_leaf);
        nb::list leaves;
        for (const nb::object& leaf : objects) leaves.append(leaf);
        return nb::make_tuple(leaves, std::move(structure));
      },
      nb::arg("tree").none(), nb::arg("is_leaf").none() = nb::none());
}

}  // namespace adjoin::python
