"""Routes of gas."""

from fastapi import APIRouter

routers: list[APIRouter] = []
