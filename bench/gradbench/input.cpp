#include "input.h"

#include <adjoin/creation.h>
#include <simdjson.h>

#include <algorithm>
#include <span>
#include <stdexcept>

namespace gradbench {
namespace {

/// Settles each open size at the first list that it meets.
template <class T>
bool flatten(simdjson::dom::element element, std::span<std::int64_t> sizes, std::vector<T>& flat) {
  if (sizes.empty()) return element.get(flat.emplace_back()) == simdjson::SUCCESS;
  simdjson::dom::array list;
  if (element.get(list) != simdjson::SUCCESS) return false;
  std::int64_t length = 0;
  for (const simdjson::dom::element child : list) {
    if (!flatten(child, sizes.subspan(1), flat)) return false;
    ++length;
  }
  if (sizes.front() == any) sizes.front() = length;
  return sizes.front() == length;
}

std::string describe(const Sizes& sizes) {
  std::string text;
  for (const std::int64_t size : sizes) {
    if (!text.empty()) text += ", ";
    text += size == any ? "any" : std::to_string(size);
  }
  return "[" + text + "]";
}

}  // namespace

struct Input::Node {
  std::shared_ptr<const simdjson::dom::document> document;
  simdjson::dom::element element;
  std::string path;
};

Input::Input(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Input Input::parse(const std::string& text) {
  const auto document = std::make_shared<simdjson::dom::document>();
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const auto error = parser.parse_into_document(*document, text).get(root)) {
    throw std::invalid_argument(std::string("the message is not JSON: ") +
                                simdjson::error_message(error));
  }
  return Input({document, root, "message"});
}

void Input::reject(const std::string& requirement) const {
  throw std::invalid_argument(node_->path + " must " + requirement);
}

bool Input::has(std::string_view key) const {
  return node_->element[key].error() == simdjson::SUCCESS;
}

Input Input::operator[](std::string_view key) const {
  simdjson::dom::element field;
  if (node_->element[key].get(field) != simdjson::SUCCESS) {
    reject("be an object with the field '" + std::string(key) + "'");
  }
  return Input({node_->document, field, node_->path + "." + std::string(key)});
}

template <class T>
T Input::scalar(const char* description) const {
  T value{};
  if (node_->element.get(value) != simdjson::SUCCESS) reject(std::string("be ") + description);
  return value;
}

std::int64_t Input::length() const {
  const auto list = scalar<simdjson::dom::array>("a list");
  return std::distance(list.begin(), list.end());
}

std::string Input::text() const { return std::string(scalar<std::string_view>("a string")); }
bool Input::flag() const { return scalar<bool>("true or false"); }
double Input::real() const { return scalar<double>("a number"); }

std::int64_t Input::integer(std::int64_t lowest, std::int64_t highest) const {
  const auto value = scalar<std::int64_t>("an integer");
  if (value < lowest || value > highest) {
    reject("be from " + std::to_string(lowest) + " to " + std::to_string(highest));
  }
  return value;
}

template <class T>
aj::Array Input::array(Sizes sizes, const char* elements) const {
  std::vector<T> flat;
  if (!flatten(node_->element, sizes, flat)) {
    reject(std::string("be an array of ") + elements + " of shape " + describe(sizes));
  }
  std::ranges::replace(sizes, any, 0);
  return aj::array(flat, sizes);
}

aj::Array Input::reals(Sizes sizes) const { return array<double>(std::move(sizes), "numbers"); }

aj::Array Input::integers(Sizes sizes) const {
  return array<std::int64_t>(std::move(sizes), "integers");
}

}  // namespace gradbench
