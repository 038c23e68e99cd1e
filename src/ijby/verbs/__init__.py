"""Operations on whole tables, each a few lines on order, group and match."""
