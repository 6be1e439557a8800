"""Routes of console."""

from fastapi import APIRouter

routers: list[APIRouter] = []
