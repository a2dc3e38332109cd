// Eigen's dense types as leaves of trees. An array is row-major whatever the matrix's storage
// order.
#pragma once

#include "adjoin/detail/eigen_scalar.h"

namespace adjoin::detail {

template <class T>
concept EigenDense =
    requires { typename T::PlainObject; } && std::is_base_of_v<Eigen::EigenBase<T>, T> &&
    std::same_as<typename T::StorageKind, Eigen::Dense> && requires { T::IsVectorAtCompileTime; };

template <class T>
concept EigenPlain = EigenDense<T> && std::same_as<T, typename T::PlainObject>;

template <class T>
concept EigenOfScalars = EigenPlain<T> && std::same_as<typename T::Scalar, Scalar>;

template <class T>
concept FloatOrScalar = std::floating_point<T> || std::same_as<T, Scalar>;

template <class T>
concept EigenOfFloats = EigenDense<T> && FloatOrScalar<typename T::Scalar>;

template <int Size>
using ScalarVector = Eigen::Matrix<Scalar, Size, 1>;

template <class Plain>
struct WithScalars;

template <template <class, int, int, int, int, int> class Plain, class T, int... Parameters>
struct WithScalars<Plain<T, Parameters...>> {
  using Type = Plain<Scalar, Parameters...>;
};

template <EigenOfFloats T>
struct Lift<T> {
  using Type = typename WithScalars<typename T::PlainObject>::Type;
  static Type apply(const T& matrix) { return matrix.template cast<Scalar>(); }
};

template <EigenOfScalars M>
struct Packing<M> {
  static constexpr int rank = M::IsVectorAtCompileTime ? 1 : 2;
  static constexpr int length = M::SizeAtCompileTime;
  static constexpr int rows = M::RowsAtCompileTime;
  static constexpr int columns = M::ColsAtCompileTime;

  using Batch = std::conditional_t<rank == 1, Eigen::MatrixX<Scalar>, Array>;
  using Row = std::conditional_t<rank == 1, Scalar, ScalarVector<columns>>;
  /// The axis that `vmap` maps over is a dynamic one.
  using Slice = std::conditional_t<
      length != Eigen::Dynamic, M,
      std::conditional_t<rank == 1 || rows == Eigen::Dynamic, Row, ScalarVector<rows>>>;

  static Array pack(const M& matrix) {
    std::vector<Scalar> elements;
    elements.reserve(matrix.size());
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
      for (Eigen::Index j = 0; j < matrix.cols(); ++j) elements.push_back(matrix.coeff(i, j));
    }
    if (rank == 1) return pack_scalars(elements, {matrix.size()});
    return pack_scalars(elements, {matrix.rows(), matrix.cols()});
  }

  static M unpack(const Array& x) {
    static_assert(Eigen::Dynamic == any_size);
    using Sizes = std::vector<std::int64_t>;
    Sizes shape = rank == 1 ? Sizes{length} : Sizes{rows, columns};
    std::vector<Scalar> elements = unpack_scalars(x, shape);
    if (rank == 1) shape = columns == 1 ? Sizes{shape[0], 1} : Sizes{1, shape[0]};
    if (exceeds(shape[0], M::MaxRowsAtCompileTime) || exceeds(shape[1], M::MaxColsAtCompileTime)) {
      throw ShapeError({},
                       "an array exceeds the largest size of its Eigen type; use a larger type");
    }
    M matrix;
    matrix.resize(shape[0], shape[1]);
    auto next = elements.begin();
    for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
      for (Eigen::Index j = 0; j < matrix.cols(); ++j) matrix.coeffRef(i, j) = std::move(*next++);
    }
    return matrix;
  }

 private:
  static bool exceeds(std::int64_t size, int most) { return most != Eigen::Dynamic && size > most; }
};

template <FloatOrScalar T, int Options>
struct Lift<Eigen::Quaternion<T, Options>> {
  using Type = Eigen::Quaternion<Scalar, Options>;
  static Type apply(const Eigen::Quaternion<T, Options>& rotation) {
    return Type(rotation.coeffs().template cast<Scalar>());
  }
};

/// As its coefficients, in Eigen's order: x, y, z, w.
template <int Options>
struct Packing<Eigen::Quaternion<Scalar, Options>> {
  using Type = Eigen::Quaternion<Scalar, Options>;
  using Coefficients = Packing<typename Type::Coefficients>;
  static constexpr int rank = 1;
  static constexpr int length = 4;
  using Batch = typename Coefficients::Batch;
  using Row = Scalar;
  using Slice = Type;

  static Array pack(const Type& rotation) { return Coefficients::pack(rotation.coeffs()); }
  static Type unpack(const Array& x) { return Type(Coefficients::unpack(x)); }
};

template <FloatOrScalar T, int Dimensions, int Mode, int Options>
struct Lift<Eigen::Transform<T, Dimensions, Mode, Options>> {
  using Type = Eigen::Transform<Scalar, Dimensions, Mode, Options>;
  static Type apply(const Eigen::Transform<T, Dimensions, Mode, Options>& transform) {
    return transform.template cast<Scalar>();
  }
};

template <int Dimensions, int Mode, int Options>
struct Packing<Eigen::Transform<Scalar, Dimensions, Mode, Options>> {
  using Type = Eigen::Transform<Scalar, Dimensions, Mode, Options>;
  using Matrix = Packing<typename Type::MatrixType>;
  static constexpr int rank = 2;
  using Batch = Array;
  using Row = typename Matrix::Row;
  using Slice = Type;

  static Array pack(const Type& transform) { return Matrix::pack(transform.matrix()); }
  static Type unpack(const Array& x) {
    Type transform;
    transform.matrix() = Matrix::unpack(x);
    return transform;
  }
};

/// A block that is a single row or column at compile time would have rank 1 as an Eigen type.
template <Packed Result, Packed Input>
  requires(Packing<Result>::rank == 1 && Packing<Input>::rank == 1)
struct JacobianBlock<Result, Input> {
  static constexpr int rows =
      Packing<Result>::length == 1 ? Eigen::Dynamic : Packing<Result>::length;
  static constexpr int columns =
      Packing<Input>::length == 1 ? Eigen::Dynamic : Packing<Input>::length;
  using Type = Eigen::Matrix<Scalar, rows, columns>;
};

// Within a struct, matrices of numbers are static, as numbers are.
template <EigenPlain M>
  requires RealElement<typename M::Scalar>
struct StaticParts<M> {
  static auto of(M& matrix) {
    const std::span elements(matrix.data(), matrix.size());
    const std::string_view bytes(reinterpret_cast<const char*>(elements.data()),
                                 elements.size_bytes());
    return std::tuple<const Eigen::Index, const std::string_view>(matrix.rows(), bytes);
  }
};

template <RealElement T, int Options>
struct StaticParts<Eigen::Quaternion<T, Options>> {
  static auto of(Eigen::Quaternion<T, Options>& rotation) { return std::tie(rotation.coeffs()); }
};

template <RealElement T, int Dimensions, int Mode, int Options>
struct StaticParts<Eigen::Transform<T, Dimensions, Mode, Options>> {
  static auto of(Eigen::Transform<T, Dimensions, Mode, Options>& transform) {
    return std::tie(transform.matrix());
  }
};

}  // namespace adjoin::detail
