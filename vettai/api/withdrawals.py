"""Routes of withdrawals."""

from fastapi import APIRouter

routers: list[APIRouter] = []
